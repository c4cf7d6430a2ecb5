package inbound

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/openclawd/openclawd/host/config"
)

func TestWhoMayTalk(t *testing.T) {
	closed := config.Access{DMPolicy: "pairing", GroupPolicy: "allowlist", RequireMention: true}
	with := func(change func(*config.Access)) config.Access {
		access := closed
		change(&access)
		return access
	}
	listed := with(func(a *config.Access) { a.Listed = true })
	listedForOne := with(func(a *config.Access) { a.Listed, a.AllowFrom = true, []string{"1"} })

	for name, c := range map[string]struct {
		sender    Sender
		addressed bool
		want      Verdict
	}{
		"a stranger is offered pairing":  {Sender{ID: "1", Access: closed}, false, OfferPair},
		"a paired sender is heard":       {Sender{ID: "1", Paired: true, Access: closed}, false, Accept},
		"a listed sender is heard":       {Sender{ID: "1", Access: listedForOne}, false, Accept},
		"an allowlist ignores pairings":  {Sender{ID: "1", Paired: true, Access: config.Access{DMPolicy: "allowlist"}}, false, Refuse},
		"disabled beats the list":        {Sender{ID: "1", Access: config.Access{DMPolicy: "disabled", AllowFrom: []string{"1"}}}, false, Refuse},
		"open hears anyone":              {Sender{ID: "2", Access: config.Access{DMPolicy: "open"}}, false, Accept},
		"no policy hears nobody":         {Sender{ID: "2"}, true, Refuse},
		"an unlisted group is ignored":   {Sender{ID: "1", Group: true, Paired: true, Access: closed}, true, Refuse},
		"a listed group needs a mention": {Sender{ID: "2", Group: true, Access: listed}, false, Overhear},
		"a listed group is heard":        {Sender{ID: "2", Group: true, Access: listed}, true, Accept},
		"allowFrom narrows a group":      {Sender{ID: "2", Group: true, Access: listedForOne}, true, Refuse},
	} {
		if got := c.sender.Judge(c.addressed); got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
}

func TestInAnOpenGroupPeopleControlOnlyTheirOwnTurns(t *testing.T) {
	access := config.Access{GroupPolicy: "open", AllowFrom: []string{"owner"}}
	guest, owner := Sender{ID: "guest", Group: true, Access: access}, Sender{ID: "owner", Group: true, Access: access}
	got := []bool{guest.MayControl("guest"), guest.MayControl("owner"), guest.MayControl(""), owner.MayControl("guest")}
	if fmt.Sprint(got) != "[true false false true]" {
		t.Errorf("got %v", got)
	}
}

func TestCommands(t *testing.T) {
	for text, want := range map[string]string{
		"/stop":                 "stop ",
		"  /STREAM \n Block ":   "stream block",
		"/new":                  "new ",
		"/new ideas for a blog": "",
		"/etc/hosts":            "",
		"stop":                  "",
	} {
		got := ""
		if command, ok := ParseCommand(text, true); ok {
			got = command.Name + " " + command.Argument
		}
		if got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
	if _, ok := ParseCommand("/new", false); ok {
		t.Error("/new is a command where there is no agent")
	}
}

func TestAPairingCodeIsGivenOnceAndExpires(t *testing.T) {
	now := time.Now()
	pairings, code := Pairings{}.Request("1", "", now)
	if _, again := pairings.Request("1", "", now); code == "" || again != "" {
		t.Fatalf("the codes are %q and %q", code, again)
	}
	if _, late := pairings.Approve(code, now.Add(CodeLifetime)); late != nil {
		t.Error("an expired code was approved")
	}
	approved, _ := pairings.Approve(strings.ToLower(code), now)
	if pairings.Approved("1") || !approved.Current(now.Add(100*CodeLifetime)).Approved("1") {
		t.Error("an approval must last, and change only the new value")
	}
	if revoked, found := approved.Revoke("1"); !found || revoked.Approved("1") {
		t.Error("the approval was not revoked")
	}
}

func TestPendingCodesAreCapped(t *testing.T) {
	var pairings Pairings
	for i := range 3 * maxPendingCodes {
		pairings, _ = pairings.Request(fmt.Sprint(i), "", time.Now())
	}
	if len(pairings) != maxPendingCodes {
		t.Errorf("%d codes are pending", len(pairings))
	}
}
