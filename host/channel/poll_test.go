package channel

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/openclawd/openclawd/abi"
)

// poller asks for /{cursor}. Each answer is the next cursor, and an event unless it starts with "quiet".
func poller(receives *atomic.Int32) script {
	poll := func(cursor string) *abi.Subscription {
		empty := &abi.Filter{Equals: []*abi.Pair{{Name: "result", Value: "[]"}}}
		return &abi.Subscription{Kind: abi.Subscription_KIND_POLL, Request: get("/" + cmp.Or(cursor, "0")), Ignore: []*abi.Filter{empty}}
	}
	return func(_ context.Context, op *abi.Operation, _ caller) (*abi.Result, error) {
		receive := op.GetReceive()
		if receive == nil {
			return listening(&abi.Listening{Subscription: poll(string(op.Checkpoint))})
		}
		receives.Add(1)
		switch cursor := string(receive.Data); {
		case receive.Status == http.StatusUnauthorized:
			return &abi.Result{Outcome: abi.Outcome_OUTCOME_UNAUTHORIZED, Detail: "Unauthorized"}, nil
		case receive.Status == http.StatusTooManyRequests:
			return &abi.Result{Outcome: abi.Outcome_OUTCOME_RETRY_AFTER, Pause: &abi.Pause{Ms: 60_000}}, nil
		case receive.Status != http.StatusOK:
			return &abi.Result{Outcome: abi.Outcome_OUTCOME_UNAVAILABLE, Detail: "Bad Gateway"}, nil
		case cursor == "deadly":
			return nil, errTrap
		case strings.HasPrefix(cursor, "quiet"):
			return listening(&abi.Listening{Subscription: poll(cursor)})
		default:
			return listening(&abi.Listening{Events: []*abi.Event{{Id: cursor}}, Checkpoint: receive.Data, Subscription: poll(cursor)})
		}
	}
}

// counting has one update every 100 ms up to last, and then holds the poll.
func counting(last int, acked *atomic.Int32) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		cursor, _ := strconv.Atoi(r.URL.Path[1:])
		acked.Store(int32(cursor))
		if cursor == last {
			<-r.Context().Done()
			return
		}
		time.Sleep(100 * time.Millisecond)
		fmt.Fprint(w, cursor+1)
	}
}

func TestTheCheckpointIsSavedFirstThenEachSecondThenAtTheEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var receives, acked atomic.Int32
		r := newVirtualRig(t, counting(15, &acked), poller(&receives))
		stop := r.listen()
		time.Sleep(150 * time.Millisecond)
		same(t, fmt.Sprint(r.saved()), "[1]")
		time.Sleep(1500 * time.Millisecond)
		same(t, len(r.saved()), 2)
		stop()
		same(t, fmt.Sprint(len(r.saved()), r.saved()[2], len(r.events)), "31515")
		same(t, r.logged(), "level=INFO msg=\"channel connected\"\n")
	})
}

func TestAPollIsNotAcknowledgedWhileTheStoreFails(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var receives, acked atomic.Int32
		r := newVirtualRig(t, counting(6, &acked), poller(&receives))
		r.saves = []string{"5"}
		r.failStore(errors.New("the disk is full"))
		r.listen()
		time.Sleep(10 * time.Second)
		same(t, fmt.Sprint(acked.Load(), r.saved()), "5 [5]")
		same(t, r.Health().Reason, "cannot store events: the disk is full")

		r.failStore(nil)
		same(t, next(t, r.events), "6")
		synctest.Wait()
		same(t, fmt.Sprint(acked.Load(), r.saved()), "6 [5 6]")
		same(t, r.Health().Status, Connected)
	})
}

func TestAPollThatReturnsAtOnceNeverSpins(t *testing.T) {
	for _, test := range []struct {
		name              string
		status            int
		body              func(poll int32) string
		polls, receives   int32 // the most in a minute
		health, lastLines string
	}{
		{"ignored", 200, func(int32) string { return `{"result":[]}` }, 61, 0, "connected", "connected"},
		{"the same event", 200, func(int32) string { return "1" }, 62, 62, "connected", "connected"},
		{"a moving cursor", 200, func(n int32) string { return fmt.Sprint("quiet", n) }, 601, 601, "connected", "connected"},
		{"a server fault", 502, func(int32) string { return `{"result":[]}` }, 11, 11, "retrying", "Bad Gateway"},
		{"a pause", 429, func(int32) string { return "" }, 1, 1, "retrying", "RETRY_AFTER"},
		{"deadly data", 200, func(int32) string { return "deadly" }, 11, 44, "retrying", "the plugin failed"},
		{"a wrong token", 401, func(int32) string { return "" }, 1, 1, "failed", "Unauthorized; check the setting botToken"},
	} {
		t.Run(test.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var polls, receives atomic.Int32
				r := newVirtualRig(t, func(w http.ResponseWriter, _ *http.Request) {
					w.WriteHeader(test.status)
					fmt.Fprint(w, test.body(polls.Add(1)))
				}, poller(&receives))
				r.listen()
				time.Sleep(time.Minute - time.Millisecond)
				if polls.Load() > test.polls || polls.Load() < test.polls/2 || receives.Load() > test.receives {
					t.Errorf("%d polls and %d receives", polls.Load(), receives.Load())
				}
				same(t, string(r.Health().Status), test.health)
				time.Sleep(5 * time.Minute)
				same(t, strings.Count(r.logged(), "\n"), 1)
				contains(t, r.logged(), test.lastLines)
			})
		})
	}
}

func TestAPollWaitsAsLongAsRetryAfterSays(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var polls, receives atomic.Int32
		r := newVirtualRig(t, func(w http.ResponseWriter, _ *http.Request) {
			polls.Add(1)
			w.Header().Set("Retry-After", "300")
			w.WriteHeader(http.StatusServiceUnavailable)
		}, poller(&receives))
		r.listen()
		time.Sleep(299 * time.Second)
		same(t, polls.Load(), 1)
		time.Sleep(2 * time.Second)
		same(t, polls.Load(), 2)
	})
}

func TestAWrongTokenIsTriedRarelyUntilItWorks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var polls, receives atomic.Int32
		var mended atomic.Bool
		r := newVirtualRig(t, func(w http.ResponseWriter, _ *http.Request) {
			if polls.Add(1); !mended.Load() {
				w.WriteHeader(http.StatusUnauthorized)
				return
			}
			time.Sleep(30 * time.Second)
			fmt.Fprint(w, `{"result":[]}`)
		}, poller(&receives))
		stop := r.listen()
		time.Sleep(24 * time.Hour)
		same(t, polls.Load() < 100, true)
		mended.Store(true)
		time.Sleep(time.Hour)
		stop()
		same(t, r.logged(), `level=ERROR msg="channel failed" reason="Unauthorized; check the setting botToken"
level=INFO msg="channel connected"
`)
	})
}

func TestAHeldPollCountsAsConnected(t *testing.T) {
	t.Parallel()
	var receives, acked atomic.Int32
	r := newRig(t, counting(0, &acked), poller(&receives))
	r.listen()
	r.await(Connected)
}
