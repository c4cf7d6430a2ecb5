package turn

// Destination is where a turn's messages go. It is fixed when the turn starts.
type Destination struct {
	Chat   string `json:"chat"`
	Thread string `json:"thread,omitempty"`
	Group  bool   `json:"group,omitempty"`
	// Checkpoint is what the plugin needs to answer there.
	Checkpoint []byte `json:"checkpoint,omitempty"`

	// Question is the id of the message that the turn answers, if there is one.
	Question string `json:"question,omitempty"`
	// Quote is the part of the message QuoteID that the person selected when asking.
	Quote   string `json:"quote,omitempty"`
	QuoteID string `json:"quoteId,omitempty"`
}
