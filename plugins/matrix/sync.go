package matrix

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/openclawd/openclawd/abi"
	"github.com/openclawd/openclawd/sdk"
)

const (
	eventTypes = `"types":["m.room.message","m.room.encrypted","m.room.member"]`
	nothing    = `{"not_types":["*"]}`

	pollMs        = 30_000
	eventsPerRoom = 10
)

// position is the account's checkpoint.
type position struct {
	bot   string
	since string // empty before the first sync
	// A sync that needs more calls than one operation may make is asked for again. The rooms up to
	// done have then been read as far as the token upTo.
	done, upTo string
}

func restore(checkpoint []byte) position {
	saved := gjson.GetManyBytes(checkpoint, "bot", "since", "done", "upTo")
	return position{saved[0].Str, saved[1].Str, saved[2].Str, saved[3].Str}
}

// listen stores the position, and polls from it for up to limit events of each room.
func (p position) listen(limit int, events []*abi.Event) *abi.Result {
	filter := `{"presence":` + nothing + `,"account_data":` + nothing + `,"room":{"ephemeral":` + nothing + `,"account_data":` + nothing +
		`,"state":{"lazy_load_members":true,"not_types":["*"]},"timeline":{` + eventTypes + `,"limit":` + strconv.Itoa(limit) + `}}}`
	request := sdk.Get("client", "/sync", "since", p.since, "filter", filter, "timeout", strconv.Itoa(pollMs))
	return sdk.Listen(&abi.Listening{
		Events:       events,
		Checkpoint:   sdk.Object().Str("bot", p.bot).Str("since", p.since).Str("done", p.done).Str("upTo", p.upTo).Bytes(),
		Subscription: &abi.Subscription{Kind: abi.Subscription_KIND_POLL, Request: request},
	})
}

// Connect asks for one event of each room. After a long absence, more could be too much for one
// response, and the rest are fetched as a gap.
func (adapter) Connect(c *sdk.Call, _ *abi.Connect) *abi.Result {
	bot, result := api.Ask(c, whoami(), "user_id")
	if !sdk.IsDone(result) {
		return result
	}
	p := restore(c.Checkpoint)
	if p.bot != bot[0] {
		p = position{bot: bot[0]}
	}
	return p.listen(1, nil)
}

func (m adapter) Receive(c *sdk.Call, received *abi.Receive) *abi.Result {
	sync := gjson.ParseBytes(received.Data)
	next := sync.Get("next_batch").Str
	// A sync that is refused is tried again soon, since that is also how a proxy reports a restart.
	if result := api.Polled(received); !sdk.IsDone(result) && !sdk.IsRefused(result) {
		return result
	}
	if next == "" {
		detail := "a sync was answered with HTTP " + strconv.Itoa(int(received.Status)) + " " + sync.Get("error").Str
		return sdk.Failed(abi.Outcome_OUTCOME_UNAVAILABLE, detail)
	}
	r := &reader{adapter: m, position: restore(c.Checkpoint), c: c, next: next}
	r.upTo = cmp.Or(r.upTo, next)
	rooms := sync.Get("rooms.invite").Map()
	if r.since != "" { // the first sync has only what was written before the bot's time
		maps.Copy(rooms, sync.Get("rooms.join").Map())
	}
	for _, id := range slices.Sorted(maps.Keys(rooms)) {
		if r.calls+callsPerRoom > abi.MaxRequests {
			return r.listen(1, r.events)
		}
		if id <= r.done {
			continue
		}
		if failure := r.room(id, rooms[id]); failure != nil {
			return failure
		}
		r.done = id
	}
	return position{bot: r.bot, since: r.upTo}.listen(eventsPerRoom, r.events)
}

// reader reads one sync. Its methods return a failure only if the sync should be asked for again.
type reader struct {
	adapter
	position
	c      *sdk.Call
	next   string // the sync's own end
	calls  int
	events []*abi.Event
}

func (r *reader) ask(request *abi.Request, pick ...string) ([]string, *abi.Result) {
	r.calls++
	return api.Ask(r.c, request, pick...)
}

func (r *reader) room(id string, room gjson.Result) *abi.Result {
	if invitation := room.Get("invite_state"); invitation.Exists() {
		return r.consider(id, invitation.Get("events").Array())
	}
	events, failure := r.news(id, room.Get("timeline"))
	if failure != nil {
		return failure
	}
	if room.Get("timeline.limited").Bool() || slices.ContainsFunc(events, isMembership) {
		delete(r.groups, id)
	}
	for _, event := range events {
		heard := read(event, r.bot)
		if heard == nil {
			continue
		}
		group, failure := r.isGroup(id)
		if failure != nil {
			return failure
		}
		r.events = append(r.events, locate(heard, event, id, group))
	}
	return nil
}

// consider accepts an invitation, if the account takes the inviter's.
func (r *reader) consider(room string, state []gjson.Result) *abi.Result {
	var inviter string
	if i := slices.IndexFunc(state, r.isInvitation); i >= 0 {
		inviter = state[i].Get("sender").Str
	}
	if r.invitations != "all" && (r.invitations != "local" || serverOf(inviter) != serverOf(r.bot)) {
		r.c.Infof("left an invitation from %s to %s unanswered: see the setting invitations", inviter, room)
		return nil
	}
	switch _, result := r.ask(sdk.Request("client", "POST", inRoom(room, "join"), sdk.Object())); result.Outcome {
	case abi.Outcome_OUTCOME_DONE:
	case abi.Outcome_OUTCOME_RETRY_AFTER, abi.Outcome_OUTCOME_UNAVAILABLE:
		return result
	default: // the room's own server may be down for good, and the other rooms must not wait for it
		r.c.Warnf("cannot join %s; withdraw the invitation and repeat it: %s", room, result.Detail)
	}
	return nil
}

func serverOf(user string) string {
	_, server, _ := strings.Cut(user, ":")
	return server
}

const maxCachedRooms = 1024

// isGroup goes by who can read a room. Its mark as direct is only what its creator once said.
func (r *reader) isGroup(room string) (group bool, failure *abi.Result) {
	if group, cached := r.groups[room]; cached {
		return group, nil
	}
	members, result := r.ask(sdk.Get("client", inRoom(room, "joined_members")), "joined")
	if !sdk.IsDone(result) && !sdk.IsRefused(result) {
		return false, result
	}
	if len(r.groups) == maxCachedRooms {
		clear(r.groups)
	}
	// A list is refused when it is too long to read.
	r.groups[room] = sdk.IsRefused(result) || len(gjson.Parse(members[0]).Map()) > 2
	return r.groups[room], nil
}
