package plugin_test

import (
	"context"
	"strings"
	"testing"

	"github.com/openclawd/openclawd/abi"
)

// reuse runs an action of the probe, which numbers the requests that it makes and names the last
// response's status in its result. It returns those numbers and that status.
func (a account) reuse(op *abi.Operation, response *abi.Response) string {
	a.t.Helper()
	var seen []string
	result, err := a.Run(a.t.Context(), op, func(_ context.Context, request *abi.Request) *abi.Response {
		seen = append(seen, request.Path)
		return response
	})
	if err != nil {
		a.t.Fatal(err)
	}
	return strings.Join(seen, " ") + " -> " + result.Message.GetId()
}

func reusable(change func(*abi.Action)) *abi.Operation {
	op := command("reusable", "")
	op.GetAction().Content = &abi.Content{Format: "text"}
	change(op.GetAction())
	return op
}

var statusOK = &abi.Response{Status: 200}

func TestAnActionThatDiffersOnlyInItsTextPassesThePluginBy(t *testing.T) {
	onBoth(t, func(t *testing.T, _ string, a account) {
		first := reusable(func(*abi.Action) {})
		later := reusable(func(a *abi.Action) { a.Key, a.Sequence, a.Last, a.Content.Length = "k", 2, true, 100 })
		equal(t, a.reuse(first, statusOK), "1 -> 200")
		equal(t, a.reuse(later, statusOK), "1 -> 200")
		equal(t, a.reuse(reusable(func(a *abi.Action) { a.Content.Format = "plain" }), statusOK), "2 -> 200")
		equal(t, a.reuse(reusable(func(a *abi.Action) { a.Message = &abi.Message{Id: "m"} }), statusOK), "3 -> 200")
		equal(t, a.reuse(later, statusOK), "1 -> 200")
	})
}

func TestAnotherResponseToAReusedRequestIsThePluginsToJudge(t *testing.T) {
	onBoth(t, func(t *testing.T, _ string, a account) {
		op := command("reusable", "")
		equal(t, a.reuse(op, statusOK), "1 -> 200")
		equal(t, a.reuse(op, &abi.Response{Status: 429}), "1 -> 429")

		ctx, cancel := context.WithCancel(t.Context())
		result, err := a.Run(ctx, op, func(context.Context, *abi.Request) *abi.Response {
			cancel()
			return &abi.Response{Status: 500}
		})
		equal(t, err, nil)
		equal(t, result.GetMessage().GetId(), "500")
	})
}

func TestNothingIsReusedFromTwoRequestsALargeOneOrAnotherInstance(t *testing.T) {
	onBoth(t, func(t *testing.T, _ string, a account) {
		equal(t, a.reuse(command("reusable", "1"), statusOK), "1 2 -> 200")
		equal(t, a.reuse(command("reusable", "1"), statusOK), "3 4 -> 200")

		op, large := command("reusable", ""), &abi.Response{Status: 200, Body: make([]byte, 4096)}
		equal(t, a.reuse(op, large), "5 -> 200")
		equal(t, a.reuse(op, statusOK), "6 -> 200")

		a.Kill()
		equal(t, a.reuse(op, statusOK), "1 -> 200")
	})
}
