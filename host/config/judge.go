package config

import (
	"reflect"
	"slices"

	"github.com/openclawd/openclawd/host/config/keys"
)

// judgeOwn warns of the idle keys of a table that is no part of a channel.
func (l *loader) judgeOwn(own *layer) {
	v := view{layers: []*layer{own}}
	for _, e := range own.entries {
		var why string
		switch e.key.Needs {
		case keys.HTTPAgent:
			why = unless(!v.isCommand(), `an "acp" agent is a command`)
		case keys.LocalAgent:
			why = unless(v.isCommand(), `only an "acp" agent is a command`)
		case keys.WebhookListener:
			why = unless(v.written("webhooks.listen") != nil, "webhooks.listen is not set")
		}
		if why != "" {
			l.warn(NoEffect, e.place, "has no effect: "+why, "")
		}
	}
}

// verdicts holds what has been learned of each entry from the chats seen so far.
type verdicts struct {
	decided    map[*entry]string // why it had no effect where it decided its key; "" once it has had one
	overridden map[*entry]*entry // by what, where it did not decide
}

// judge warns of each key that has no effect in any chat of the tenant's accounts.
func (l *loader) judge(t *Tenant) {
	v := verdicts{decided: map[*entry]string{}, overridden: map[*entry]*entry{}}
	for _, a := range t.Accounts {
		all := slices.Concat(a.own, accountKeys)
		for _, chat := range a.scopes() {
			s := newSituation(a.view(chat))
			for _, key := range all {
				v.hear(s, key)
			}
		}
	}
	for e, why := range v.decided {
		if why != "" && e.level != keys.Plugin {
			l.warn(NoEffect, e.place, why, "")
		}
	}
	for e, winner := range v.overridden {
		if _, decided := v.decided[e]; decided || e.level == keys.Plugin {
			continue
		}
		fix := ""
		if e.key.Required {
			fix = "a channel that lists accounts is not one itself; add an empty accounts.default table to make it one"
		}
		l.warn(NoEffect, e.place, "has no effect: it is overridden wherever it applies, as by "+winner.place.Key, fix)
	}
}

// hear records what each entry of a key does in one situation.
func (v verdicts) hear(s *situation, key *keys.Key) {
	winner := s.find(key)
	if winner == nil || !s.consults(key) {
		return
	}
	if why, seen := v.decided[winner]; !seen || why != "" {
		v.decided[winner] = s.verdict(key, winner)
	}
	for e := range s.entries(key) {
		if e != winner && (winner.value == nil || !reflect.DeepEqual(e.value, winner.value)) {
			v.overridden[e] = winner
		}
	}
}

func (s *situation) verdict(key *keys.Key, e *entry) string {
	if e.value == nil {
		return ""
	}
	if why := s.whyIdle(key); why != "" {
		return "has no effect: " + why
	}
	if note := s.capNote(key); note != "" {
		return "does not take full effect: " + note
	}
	return ""
}
