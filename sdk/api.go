package sdk

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/openclawd/openclawd/abi"
)

// API makes calls to a platform whose answers all report failure in one way, and names their outcomes.
type API struct {
	// Problem lists the paths at which an answer tells of a failure.
	Problem []string
	// Headers lists the response headers that Classify reads.
	Headers []string
	// Classify gives a response's result. [Picked] has the values at Problem, and [Header] those of Headers.
	Classify func(r *abi.Response) *abi.Result
}

// Ask makes a call, and returns the values at the pick paths of its answer, and its result.
// The values are empty if there was no answer.
func (api API) Ask(c *Call, request *abi.Request, pick ...string) ([]string, *abi.Result) {
	request.Pick, request.PickHeaders = slices.Concat(api.Problem, pick), append(slices.Clip(api.Headers), "Content-Type")
	r := c.HTTP(request)
	values := make([]string, len(request.Pick))
	copy(values, r.Picked)
	answer := values[len(api.Problem):]
	// A proxy's login page, or a web app at a mistyped address, answers any call with success.
	if OK(r) && strings.HasPrefix(Header(r, len(api.Headers)), "text/html") && cmp.Or(values...) == "" {
		return answer, Failed(abi.Outcome_OUTCOME_UNKNOWN, "a web page answered in the API's place: check the address, and any proxy")
	}
	return answer, api.Classify(r)
}

// Do makes a call whose result is all that matters.
func (api API) Do(c *Call, request *abi.Request) *abi.Result {
	_, result := api.Ask(c, request)
	return result
}

// Create makes a call whose answer has a new message's id at a path.
func (api API) Create(c *Call, request *abi.Request, idPath string) *abi.Result {
	id, result := api.Ask(c, request, idPath)
	if IsDone(result) {
		result.Message = &abi.Message{Id: id[0]}
	}
	return result
}

// Check makes a call whose answer has the bot's name at a path.
func (api API) Check(c *Call, request *abi.Request, namePath string) *abi.Result {
	name, result := api.Ask(c, request, namePath)
	result.Detail = cmp.Or(result.Detail, name[0])
	return result
}

// Polled gives the result of the poll whose response was received.
func (api API) Polled(received *abi.Receive) *abi.Result {
	r := &abi.Response{Status: received.Status}
	for _, value := range gjson.GetManyBytes(received.Data, api.Problem...) {
		r.Picked = append(r.Picked, value.String())
	}
	return api.Classify(r)
}
