package host_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/openclawd/openclawd/host"
	"github.com/openclawd/openclawd/host/config"
	"github.com/openclawd/openclawd/host/plugin"
	"github.com/openclawd/openclawd/sdk/sim"
)

func TestFiftyReloadsUnderLoadLoseNothing(t *testing.T) {
	const reloads, users = 50, 10
	f := start(t, "", open)
	good, broken := f.code, &plugin.Package{Manifest: f.code.Manifest, Source: f.code.Source, Wasm: []byte("not a module"), Bundled: true}
	var places []sim.Place
	var answers []*answer
	for user := range users {
		places = append(places, f.writeAs(user+1, "go"))
		answers = append(answers, f.model.next("go"))
	}

	var text strings.Builder
	for i := range reloads {
		// In turn: a new agent, a new connection, new settings, a bad config, and a plugin that cannot start.
		agent, channel := fmt.Sprintf("maxTokens = %d", 100+i/5), fmt.Sprintf("%s\naccountRateLimit = %d", open, 1000+(i+4)/5)
		f.code = good
		switch i % 5 {
		case 2:
			channel += "\nstreaming.mode = 'block'"
		case 3:
			channel += "\nnonsense = true"
		case 4:
			f.code = broken
		}
		if err := f.apply(agent, channel); (err != nil) != (i%5 >= 3) {
			t.Fatalf("reload %d: %v", i, err)
		}
		word := fmt.Sprintf("word%d ", i)
		text.WriteString(word)
		for _, a := range answers {
			a.say(word)
		}
		late := f.writeAs(users+1+i, "quick")
		f.model.next("quick").say("Yes.").end()
		f.shows(late, "Yes.")
	}
	for i, a := range answers {
		a.end()
		f.shows(places[i], strings.TrimSpace(text.String()))
	}
	f.turns(host.Delivered, users+reloads)
}

func TestAnUnchangedAccountKeepsItsConnection(t *testing.T) {
	f := start(t, "", open)
	f.shows(f.write("/help"), "…")
	before := f.tenant().Accounts()[0].Health
	f.must(f.apply("maxTokens = 5", open+"\nstreaming.mode = 'off'"))
	if after := f.tenant().Accounts()[0].Health; after != before {
		t.Errorf("its health went from %v to %v", before, after)
	}
}

func TestARemovedAccountFinishesItsTurnsAndTakesNoMore(t *testing.T) {
	f := start(t, "", open)
	place := f.write("question")
	reply := f.model.next("question").say(opening)
	f.must(f.host.Apply(t.Context(), &config.Config{Tenants: []*config.Tenant{{Name: config.DefaultName}}}, nil))
	if _, err := f.tenant().Start(t.Context(), host.NewTurn{Account: "telegram", Chat: place.Chat}); !errors.Is(err, host.ErrNotFound) {
		t.Errorf("a new turn gives %v", err)
	}
	reply.say(" The end.").end()
	f.shows(place, opening+" The end.")
	f.await("the account to close", func() bool { return len(f.tenant().Accounts()) == 0 })
}
