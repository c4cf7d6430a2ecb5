package sdk

import (
	"slices"

	"github.com/openclawd/openclawd/abi"
)

// API makes calls to a platform whose answers all report failure in one way.
type API struct {
	// Problem lists the paths at which an answer tells of a failure.
	Problem []string
	// Classify gives a response's result. [Picked] has the values at Problem.
	Classify func(r *abi.Response) *abi.Result
}

// Ask makes a call, and returns the values at the pick paths of its answer, and its result.
func (api API) Ask(c *Call, request *abi.Request, pick ...string) ([]string, *abi.Result) {
	request.Pick = slices.Concat(api.Problem, pick)
	r := c.HTTP(request)
	return Values(request, r)[len(api.Problem):], api.Classify(r)
}

// Do makes a call whose result is all that matters.
func (api API) Do(c *Call, request *abi.Request) *abi.Result {
	_, result := api.Ask(c, request)
	return result
}

// Create makes a call whose answer has a new message's id at a path.
func (api API) Create(c *Call, request *abi.Request, idPath string) *abi.Result {
	id, result := api.Ask(c, request, idPath)
	if Succeeded(result) {
		result.Message = &abi.Message{Id: id[0]}
	}
	return result
}

// Succeeded reports whether a result's outcome is done.
func Succeeded(result *abi.Result) bool { return result.Outcome == abi.Outcome_OUTCOME_DONE }
