package adaptertest

import (
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/openclawd/openclawd/abi"
	"github.com/openclawd/openclawd/host/channel"
	"github.com/openclawd/openclawd/sdk/sim"
)

// Picture is a file that passes for a JPEG.
var Picture = sim.File{Name: "my cat.jpg", ContentType: "image/jpeg", Data: []byte("\xff\xd8\xff\xe0 a cat")}

// Basics checks each operation that the manifest declares and the simulator has a feature for,
// where it means the same on every platform.
func Basics(t *testing.T, simulator func() *sim.Simulator) {
	run := func(name, variant string, test func(*testing.T, *Rig)) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, Start(t, simulator(), variant))
		})
	}
	run("messages are sent, edited and deleted", "", messages)
	run("files are sent with their captions", "", uploads)
	run("a rate limit gives its wait", "", rateLimit)
	run("a revoked token is reported", "", revoked)
	for _, variant := range Simulate(t, simulator()).Profile.Variants {
		run("messages arrive by "+variant.Name, variant.Name, arrivals)
		run("files arrive by "+variant.Name, variant.Name, downloads)
		run("presses arrive by "+variant.Name, variant.Name, presses)
	}
}

// wheres lists every kind of place that the platform has.
func (r *Rig) wheres() []sim.Where {
	wheres := []sim.Where{{}}
	kinds := map[sim.Feature]sim.Where{sim.DirectThreads: {Thread: 1}, sim.Groups: {Group: 1}, sim.GroupThreads: {Group: 1, Thread: 1}}
	for _, feature := range slices.Sorted(maps.Keys(kinds)) {
		if r.Profile.Has(feature) {
			wheres = append(wheres, kinds[feature])
		}
	}
	return wheres
}

// PlaceOf returns the place of an event.
func PlaceOf(event *abi.Event) sim.Place {
	return sim.Place{Chat: event.Conversation.Chat, Thread: event.Conversation.Thread, Group: event.Conversation.Group}
}

func messages(t *testing.T, r *Rig) {
	const awkward = "a \"quoted\" é😀\nsecond line"
	for _, where := range r.wheres() {
		place := r.Open(where)
		if typing := r.Manifest.Typing; typing != nil && typing.Where.Includes(place.Group, place.Thread != "") {
			r.Must(Action(abi.Action_KIND_TYPING, place, ""), "")
			Equal(t, "typing", r.State().Typing, []sim.Place{place})
		}
		id := r.Must(Action(abi.Action_KIND_SEND, place, ""), awkward)
		Equal(t, "the message", []any{r.Last().Place, r.Last().Text}, []any{place, awkward})
		if r.Manifest.Messages.Edit {
			r.Must(Action(abi.Action_KIND_EDIT, place, id), "see https://example.com")
			r.Must(Action(abi.Action_KIND_EDIT, place, id), "see https://example.com")
			Equal(t, "the edit", []any{r.Last().Text, r.Last().Unfurled}, []any{"see https://example.com", false})
		}
		if r.Manifest.Messages.Delete {
			r.Must(Action(abi.Action_KIND_DELETE, place, id), "")
			Equal(t, "deleted", r.Last().Deleted, true)
			r.Expect(r.Do(Action(abi.Action_KIND_DELETE, place, id), ""), abi.Outcome_OUTCOME_GONE)
		}
		id = r.Must(Action(abi.Action_KIND_SEND, place, ""), "https://example.com")
		Equal(t, "unfurled", r.Last().Unfurled, false)
		if r.Manifest.Messages.Edit && r.Profile.Has(sim.DeleteMessage) {
			r.Inject(sim.Fault{Kind: sim.DeleteMessage})
			r.Expect(r.Do(Action(abi.Action_KIND_EDIT, place, id), "late"), abi.Outcome_OUTCOME_GONE)
		}
	}
}

func uploads(t *testing.T, r *Rig) {
	if r.Manifest.Media == nil {
		return
	}
	report := sim.File{Name: "a&b.txt", ContentType: "text/plain", Data: []byte("figures")}
	files := map[string]sim.File{"": Picture, `the "report" of https://example.com`: report}
	for _, where := range r.wheres() {
		for caption, file := range files {
			place := r.Open(where)
			caption = caption[:min(len(caption), r.Manifest.Media.CaptionLimit)]
			r.Expect(r.Upload(Action(abi.Action_KIND_MEDIA, place, ""), file, caption), abi.Outcome_OUTCOME_DONE)
			m := r.Last()
			Equal(t, "the upload", []any{m.Place, m.Text, m.Files[0].Name, m.Files[0].Data}, []any{place, caption, file.Name, file.Data})
			Equal(t, "unfurled", m.Unfurled, false)
		}
	}
}

func rateLimit(t *testing.T, r *Rig) {
	place := r.Open(sim.Where{})
	r.Inject(sim.Fault{Kind: sim.RateLimit, WaitMs: 7000})
	result := r.Expect(r.Do(Action(abi.Action_KIND_SEND, place, ""), "hello"), abi.Outcome_OUTCOME_RETRY_AFTER)
	Equal(t, "the wait", result.Pause.Ms, 7000)
	Equal(t, "messages", len(r.State().Replies(place)), 0)
}

func revoked(t *testing.T, r *Rig) {
	name, err := r.Channel.Check(t.Context())
	if err != nil || name == "" {
		t.Errorf("the check gave %q, %v", name, err)
	}
	r.Connect()
	place := r.Open(sim.Where{})
	r.Inject(sim.Fault{Kind: sim.RevokeToken})
	if reason := r.AwaitHealth(channel.Failed); !strings.Contains(strings.ToLower(reason), "token") {
		t.Errorf("the reason %q names no setting", reason)
	}
	r.Expect(r.Do(Action(abi.Action_KIND_SEND, place, ""), "hello"), abi.Outcome_OUTCOME_UNAUTHORIZED)
}

// settle waits until the bot has acknowledged everything, and returns the events that it has yielded.
func (r *Rig) settle() []*abi.Event {
	r.t.Helper()
	events := []*abi.Event{r.Next()}
	r.Await("every event is acknowledged", func(s sim.State) bool { return len(s.Unacknowledged) == 0 })
	for len(r.events) > 0 {
		events = append(events, r.Next())
	}
	return events
}

func arrivals(t *testing.T, r *Rig) {
	r.Connect()
	seen := map[string]bool{}
	for _, where := range r.wheres() {
		r.Must(Action(abi.Action_KIND_SEND, r.Open(where), ""), "an echo of this is no event")
		for _, mention := range []bool{false, true} {
			written := r.Write(sim.Post{Where: where, Text: "is 1 < 2 & 😀?", Mention: mention})
			deliveries := r.settle()
			r.check(r.Client.Redeliver(t.Context()))
			first := deliveries[0]
			for _, again := range slices.Concat(deliveries[1:], r.settle()) {
				Equal(t, "another delivery", again, first)
			}
			post := first.GetPost()
			Equal(t, "the post", []any{PlaceOf(first), first.Sender.Id, post.MessageId, post.Text, post.Addressed, seen[first.Id]},
				[]any{written.Place, written.Sender, written.ID, written.Text, mention, false})
			seen[first.Id] = true
		}
	}
}

func downloads(t *testing.T, r *Rig) {
	if !r.Profile.Has(sim.Attachments) {
		return
	}
	r.Connect()
	document := sim.File{Name: "ü 1.pdf", ContentType: "application/pdf", Data: []byte("%PDF")}
	for text, file := range map[string]sim.File{"": Picture, "read this": document} {
		post := r.Hear(sim.Post{Text: text, File: &file}).GetPost()
		data, err := r.Channel.Download(t.Context(), post.Attachments[0], 1<<20)
		r.check(err)
		Equal(t, "the file", []any{post.Text, post.Attachments[0].File.ContentType, data}, []any{text, file.ContentType, file.Data})
	}
}

func presses(t *testing.T, r *Rig) {
	if !r.Manifest.Messages.Buttons {
		return
	}
	r.Connect()
	for _, where := range r.wheres() {
		place := r.Open(where)
		ask := Action(abi.Action_KIND_SEND, place, "")
		ask.Content.Buttons = []*abi.Button{{Label: "Approve", Data: "yes"}, {Label: "Deny", Data: strings.Repeat("n", 64)}}
		id := r.Must(ask, "May I?")
		Equal(t, "the question", r.Last().Text, "May I?")
		r.check(r.Client.Press(t.Context(), sim.Press{Message: r.Last().ID, Button: 1}))
		event := r.settle()[0]
		Equal(t, "the press", []any{PlaceOf(event), event.GetPress().GetData()}, []any{place, ask.Content.Buttons[1].Data})
		if r.Manifest.Messages.Edit {
			r.Must(Action(abi.Action_KIND_EDIT, place, id), "Denied")
			Equal(t, "buttons after an edit without any", len(r.Last().Buttons), 0)
		}
		Equal(t, "who pressed", event.Sender.Id, r.Hear(sim.Post{Text: "that was me"}).Sender.Id)
	}
}

// Refusal is an answer that a platform can give, and what the adapter must make of it.
type Refusal struct {
	Status  int
	Body    string
	Outcome abi.Outcome
}

// Classifies checks the outcome of a send that gets each answer, and of one that gets a proxy's page.
func (r *Rig) Classifies(refusals []Refusal) {
	r.t.Helper()
	place := r.Open(sim.Where{})
	for _, refusal := range refusals {
		r.Answer(refusal.Status, refusal.Body)
		if result := r.Do(Action(abi.Action_KIND_SEND, place, ""), "hello"); result.Outcome != refusal.Outcome {
			r.t.Errorf("%d %s: got %v (%s), want %v", refusal.Status, refusal.Body, result.Outcome, result.Detail, refusal.Outcome)
		}
	}
	r.Answer(http.StatusOK, "<h1>Sign in</h1>", "Content-Type", "text/html; charset=utf-8")
	r.Expect(r.Do(Action(abi.Action_KIND_SEND, place, ""), "hello"), abi.Outcome_OUTCOME_UNKNOWN)
}

// LosesUpload checks, for a platform that takes a file before its message, that a doubt about the
// upload is no doubt about the message.
func (r *Rig) LosesUpload() {
	r.t.Helper()
	place := r.Open(sim.Where{})
	r.Must(Action(abi.Action_KIND_SEND, place, ""), "gets a token, if one is needed")
	r.Answer(http.StatusBadGateway, "")
	r.Expect(r.Upload(Action(abi.Action_KIND_MEDIA, place, ""), Picture, ""), abi.Outcome_OUTCOME_UNAVAILABLE)
}
