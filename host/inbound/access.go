// Package inbound decides who may talk to a bot, and reads the commands that they type.
package inbound

import (
	"slices"

	"github.com/openclawd/openclawd/host/config"
)

// Verdict is what to do with a message.
type Verdict int

// The verdicts.
const (
	Refuse    Verdict = iota // the sender may not talk here
	Overhear                 // the sender may, but was not talking to the bot
	OfferPair                // the sender may ask the operator for access
	Accept
)

// Sender is someone who wrote in a chat, with that chat's rules.
type Sender struct {
	ID     string
	Paired bool // the operator approved a pairing code of theirs
	Group  bool
	Access config.Access
}

// Judge gives the verdict on a message. addressed says that it mentions the bot or replies to it.
func (s Sender) Judge(addressed bool) Verdict {
	switch {
	case !s.mayTalk() && !s.Group && s.Access.DMPolicy == "pairing":
		return OfferPair
	case !s.mayTalk():
		return Refuse
	case s.Group && s.Access.RequireMention && !addressed:
		return Overhear
	default:
		return Accept
	}
}

// MayControl reports whether the sender may stop a turn or answer its approvals. In a chat that
// is open to people whom the operator never named, each controls only the turns that they asked
// for, and those that nobody did.
func (s Sender) MayControl(asker string) bool {
	if !s.mayTalk() {
		return false
	}
	return !s.Group || s.named() || s.ID == asker || asker == "" && len(s.Access.AllowFrom) == 0
}

func (s Sender) mayTalk() bool {
	policy := s.Access.DMPolicy
	if s.Group {
		policy = s.Access.GroupPolicy
	}
	allowed := s.named() || slices.Contains(s.Access.AllowFrom, "*")
	switch {
	case policy == "open":
		return true
	case policy != "allowlist" && policy != "pairing":
		return false
	case s.Group:
		return s.Access.Listed && (allowed || len(s.Access.AllowFrom) == 0)
	default:
		return allowed
	}
}

// named reports whether the operator chose this very person. A pairing counts only while the
// policy is still to pair.
func (s Sender) named() bool {
	return s.ID != "" && slices.Contains(s.Access.AllowFrom, s.ID) || s.Paired && s.Access.DMPolicy == "pairing"
}
