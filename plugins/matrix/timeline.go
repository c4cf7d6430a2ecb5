package matrix

import (
	"slices"
	"strconv"

	"github.com/tidwall/gjson"

	"github.com/openclawd/openclawd/abi"
	"github.com/openclawd/openclawd/sdk"
)

const (
	pageSize = 50
	maxPages = 10
	// callsPerRoom is the most that a room can need: a gap, the way back to an invitation, and its members.
	callsPerRoom = 2*maxPages + 2
)

// news returns a room's events since the last sync, oldest first. A room that the bot has just
// joined comes with its past, of which only the part after the invitation was meant for the bot.
func (r *reader) news(room string, timeline gjson.Result) ([]gjson.Result, *abi.Result) {
	events := timeline.Get("events").Array()
	if timeline.Get("limited").Bool() && !slices.ContainsFunc(events, r.isJoin) {
		gap, failure := r.gap(room, timeline.Get("prev_batch").Str)
		if failure != nil {
			return nil, failure
		}
		events = append(gap, events...)
	}
	join := slices.IndexFunc(events, r.isJoin)
	if join < 0 {
		return events, nil
	}
	if formerMembership(events[join]) == "invite" {
		past, failure := r.history(room, r.next, r.isInvitation)
		if failure != nil || len(past) > 0 && r.isInvitation(past[0]) {
			return past, failure
		}
	}
	return events[join:], nil
}

// gap returns the events between the last sync and a token. It looks for the last event of that
// sync, because servers differ on where paging to a sync's token stops.
func (r *reader) gap(room, until string) ([]gjson.Result, *abi.Result) {
	last, result := r.ask(pageBack(room, r.since, 1), "chunk.0.event_id")
	if sdk.IsRefused(result) {
		r.c.Warnf("cannot read the events that were missed in %s: %s", room, result.Detail)
		return nil, nil
	}
	if !sdk.IsDone(result) {
		return nil, result
	}
	isOld := func(event gjson.Result) bool { return event.Get("event_id").Str == last[0] }
	events, failure := r.history(room, until, func(event gjson.Result) bool { return isOld(event) || r.isJoin(event) })
	return slices.DeleteFunc(events, isOld), failure
}

func pageBack(room, from string, limit int) *abi.Request {
	return sdk.Get("client", inRoom(room, "messages"), "dir", "b", "from", from, "limit", strconv.Itoa(limit), "filter", "{"+eventTypes+"}")
}

// history pages back from a token to an event that ends it. It returns that event and what it
// passed, oldest first.
func (r *reader) history(room, from string, ends func(gjson.Result) bool) (events []gjson.Result, failure *abi.Result) {
	for range maxPages {
		page, result := r.ask(pageBack(room, from, pageSize), "chunk", "end")
		if sdk.IsRefused(result) {
			break
		}
		if !sdk.IsDone(result) {
			return nil, result
		}
		chunk, end := gjson.Parse(page[0]).Array(), page[1]
		if last := slices.IndexFunc(chunk, ends); last >= 0 {
			chunk, end = chunk[:last+1], ""
		}
		slices.Reverse(chunk)
		if events = append(chunk, events...); end == "" || end == from {
			return events, nil
		}
		from = end
	}
	r.c.Warnf("read only the last %d events of those that were missed in %s", len(events), room)
	return events, nil
}

func isMembership(event gjson.Result) bool { return event.Get("type").Str == "m.room.member" }

func formerMembership(event gjson.Result) string {
	return event.Get("unsigned.prev_content.membership").Str
}

// becomes reports whether an event gives the bot a membership. A new display name repeats the old one.
func (r *reader) becomes(event gjson.Result, membership string) bool {
	return isMembership(event) && event.Get("state_key").Str == r.bot &&
		event.Get("content.membership").Str == membership && formerMembership(event) != "join"
}

func (r *reader) isJoin(event gjson.Result) bool { return r.becomes(event, "join") }

func (r *reader) isInvitation(event gjson.Result) bool { return r.becomes(event, "invite") }
