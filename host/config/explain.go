package config

import (
	"fmt"
	"net/url"
	"slices"

	"github.com/openclawd/openclawd/host/config/internal/tomldoc"
	"github.com/openclawd/openclawd/host/config/keys"
	"github.com/openclawd/openclawd/host/redact"
)

// Explained is one effective setting.
type Explained struct {
	Key   string `json:"key"`
	Value string `json:"value"` // as TOML, with secrets masked; empty if it is not set
	// Level is where it came from: chat, account, channel, plugin, agent, agents.defaults or built in.
	Level string `json:"level"`
	From  Place  `json:"from,omitzero"`  // the key that set it, if one did
	Note  string `json:"note,omitempty"` // why it differs from what was written, or has no effect
}

// accountKeys are the host's keys that bear on an account, without those that only stand for another.
var accountKeys = slices.DeleteFunc(slices.Clone(keys.All), func(key *keys.Key) bool {
	standsIn := slices.ContainsFunc(keys.All, func(other *keys.Key) bool { return other.Inherits == key.Name })
	return standsIn || key.Levels&keys.Channel == 0 && (key.Levels&keys.AgentDefaults == 0 || key.Needs == keys.Nothing)
})

// Explain lists the settings in effect for a chat or, for "", for any that has no table of its own.
func (a *Account) Explain(chat string) []Explained {
	s := newSituation(a.view(chat))
	var explained []Explained
	for _, key := range slices.Concat(a.own, accountKeys) {
		if !s.consults(key) {
			continue
		}
		x := Explained{Key: key.Name, Value: display(key, s.get(key)), Level: "built in", Note: s.capNote(key)}
		switch e := s.find(key); {
		case e != nil:
			x.Level, x.From = e.level.Name(), e.place
			if e.value == nil {
				x.Value, x.Note = "", "its variable or file is not available here"
			} else if why := s.whyIdle(key); why != "" && e.level != keys.Plugin {
				x.Note = "no effect: " + why
			}
		case slices.Contains(a.own, key):
			x.Level = keys.Plugin.Name()
		case key.Name == "plugin":
			x.Value = display(key, a.Plugin)
		case key.Name == "agent" && a.Agent != nil:
			x.Value, x.Note = display(key, a.Agent.Name), "the only agent"
		case key.DefaultFrom != "":
			x.Note = joinPresent(", ", "follows "+key.DefaultFrom, x.Note)
		}
		explained = append(explained, x)
	}
	return explained
}

// capNote says what holds a key below the value that it would have, if anything does.
func (v view) capNote(key *keys.Key) string {
	wanted, isInteger := v.uncapped(key).(int)
	if !isInteger {
		return ""
	}
	if limit, by := v.capOf(key); limit < wanted {
		return fmt.Sprintf("%s holds %d to %d", by, wanted, limit)
	}
	return ""
}

func display(key *keys.Key, value any) string {
	switch typed := value.(type) {
	case nil:
		return ""
	case float64:
		return fmt.Sprint(typed)
	case string:
		if key.Type == keys.Secret {
			return redact.Mask
		}
		if address, err := url.Parse(typed); err == nil && key.Type == keys.URL {
			value = redact.New(secretsOf(address)...).String(address.Redacted())
		}
	}
	return tomldoc.Format(value)
}
