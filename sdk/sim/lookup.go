package sim

// MessageAnywhere is [Call.Message] for a platform whose calls name a message without its chat.
// It makes the message's place the call's.
func (c *Call) MessageAnywhere(id string) *Message {
	if m := c.world.byID[id]; m != nil {
		c.Place = m.Place
	}
	return c.Message(id)
}
