package plugin_test

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/openclawd/openclawd/abi"
	"github.com/openclawd/openclawd/host/plugin/plugintest"
)

func TestAnOperationSeesItsSettingsAndCheckpoint(t *testing.T) {
	onBoth(t, func(t *testing.T, runtime string, a account) {
		equal(t, a.Stats().Live, false)
		op := command("greet", "")
		op.Checkpoint = []byte(" again")
		result, err := a.Run(t.Context(), op, nil)
		if err != nil {
			t.Fatal(err, a.log)
		}
		equal(t, result.Message.Id, "hello again")
		equal(t, a.Stats().Live, true)
		equal(t, a.Stats().Runtime, runtime)
	})
}

func TestConcurrentOperationsEachGetTheirOwnResponses(t *testing.T) {
	onBoth(t, func(t *testing.T, _ string, a account) {
		var group sync.WaitGroup
		for i := range 1500 { // more than may be open at once
			group.Go(func() {
				name := strconv.Itoa(i) + strings.Repeat(".", i*i%5000)
				if result, err := a.try("relay", name); err != nil || result.Message.Id != name+"!!" {
					t.Errorf("relay %d: %.20q, %v", i, result.GetMessage().GetId(), err)
				}
			})
		}
		group.Wait()
	})
}

func TestASlowCallHoldsUpNoOtherOperation(t *testing.T) {
	onBoth(t, func(t *testing.T, _ string, a account) {
		finish := a.hold()
		equal(t, a.ask("greet"), "hello")
		equal(t, finish().result.GetMessage().GetId(), "held!!")
	})
}

func TestAnAdaptersBugFailsOnlyItsOperation(t *testing.T) {
	onBoth(t, func(t *testing.T, _ string, a account) {
		finish := a.hold()
		contains(t, a.do("panic", "").Detail, "panicked", "a bug")
		contains(t, a.log.String(), "main.go")
		contains(t, a.do("return nil", "").Detail, "no result")
		equal(t, finish().err, nil)
		equal(t, a.Stats().Restarts, 0)
	})
}

func TestACancelledOperationUnwindsInThePlugin(t *testing.T) {
	onBoth(t, func(t *testing.T, _ string, a account) {
		ctx, cancel := context.WithCancel(t.Context())
		cancelling := func(context.Context, *abi.Request) *abi.Response {
			cancel()
			return &abi.Response{}
		}
		_, err := a.Run(ctx, command("chatter", ""), cancelling)
		equal(t, errors.Is(err, context.Canceled), true)
		equal(t, a.ask("unwound"), "1")
	})
}

func TestAResponseThatRacesWithCancellationIsNotLost(t *testing.T) {
	onBoth(t, func(t *testing.T, _ string, a account) {
		ctx, cancel := context.WithCancel(t.Context())
		result, err := a.Run(ctx, command("fetch", ""), func(context.Context, *abi.Request) *abi.Response {
			cancel()
			return &abi.Response{Status: 200}
		})
		equal(t, err, nil)
		equal(t, result.GetMessage().GetId(), "FAILURE_NONE")
	})
}

func TestPassingALimitRefusesTheOperationAndSparesTheInstance(t *testing.T) {
	onBoth(t, func(t *testing.T, _ string, a account) {
		calls := 0
		result, _ := a.Run(t.Context(), command("chatter", ""), func(context.Context, *abi.Request) *abi.Response {
			calls++
			return &abi.Response{}
		})
		equal(t, calls, abi.MaxRequests)
		equal(t, result.GetOutcome(), abi.Outcome_OUTCOME_REFUSED)

		equal(t, a.do("checkpoint", strconv.Itoa(abi.MaxCheckpointBytes)).Outcome, abi.Outcome_OUTCOME_DONE)
		contains(t, a.do("checkpoint", strconv.Itoa(abi.MaxCheckpointBytes+1)).Detail, "checkpoint", "author")
		contains(t, a.do("greet", strings.Repeat("x", abi.MaxBatchBytes)).Detail, "too large")

		for size, want := range map[int]string{abi.MaxBatchBytes - 100: "FAILURE_NONE", abi.MaxBatchBytes: "FAILURE_DENIED"} {
			result, _ = a.Run(t.Context(), command("fetch", ""), func(context.Context, *abi.Request) *abi.Response {
				return &abi.Response{Body: make([]byte, size)}
			})
			equal(t, result.GetMessage().GetId(), want)
		}
		equal(t, a.Stats().Restarts, 0)
	})
}

func TestClocksAndRandomnessAreReal(t *testing.T) {
	onBoth(t, func(t *testing.T, _ string, a account) {
		before := time.Now().Unix()
		now, _ := strconv.ParseInt(a.ask("clock"), 10, 64)
		equal(t, before <= now && now <= time.Now().Unix(), true)

		first := a.ask("instance")
		a.Kill()
		equal(t, a.ask("instance") != first, true)
	})
}

func TestLogsAndOutputReachTheOperatorWithinACap(t *testing.T) {
	onBoth(t, func(t *testing.T, _ string, a account) {
		a.do("print", "")
		eventually(t, "both streams are logged", func() bool { return strings.Count(a.log.String(), `text="to std`) == 2 })
		a.do("log", "5000")
		contains(t, a.log.String(), `level=INFO msg="plugin log" plugin=probe text="a log line"`, "logs too much")
		if size := len(a.log.String()); size > 100<<10 {
			t.Errorf("the log has %d bytes", size)
		}
	})
}

func BenchmarkEdit(b *testing.B) {
	edit := &abi.Operation{Kind: &abi.Operation_Action{Action: &abi.Action{
		Kind:         abi.Action_KIND_EDIT,
		Conversation: &abi.Conversation{Chat: "-1001234567890"},
		Message:      &abi.Message{Id: "4711"},
		Content:      &abi.Content{Format: "text", Length: 2000},
	}}}
	response := &abi.Response{Status: 200, Picked: []string{"true"}, Headers: []string{""}}
	for _, runtime := range plugintest.Runtimes {
		a := open(b, plugintest.Loader(b), probe(b, runtime), "")
		run := func() {
			if _, err := a.Run(context.Background(), edit, func(context.Context, *abi.Request) *abi.Response { return response }); err != nil {
				b.Error(err)
			}
		}
		run()
		b.Run(runtime+"/alone", func(b *testing.B) {
			for b.Loop() {
				run()
			}
		})
		b.Run(runtime+"/reused", func(b *testing.B) {
			op := command("reusable", "")
			for b.Loop() {
				if _, err := a.Run(b.Context(), op, func(context.Context, *abi.Request) *abi.Response { return response }); err != nil {
					b.Error(err)
				}
			}
		})
		b.Run(runtime+"/concurrent", func(b *testing.B) {
			b.SetParallelism(10)
			b.RunParallel(func(pb *testing.PB) {
				for pb.Next() {
					run()
				}
			})
		})
	}
}

// BenchmarkWarmStart goes from a package whose code is in the cache to its first result.
func BenchmarkWarmStart(b *testing.B) {
	for _, runtime := range plugintest.Runtimes {
		p, loader := probe(b, runtime), plugintest.Loader(b)
		start := func() {
			a := open(b, loader, p, "")
			a.ask("greet")
			a.Close()
		}
		start()
		b.Run(runtime, func(b *testing.B) {
			for b.Loop() {
				start()
			}
		})
	}
}
