package sdk

import (
	"cmp"
	"slices"

	"github.com/openclawd/openclawd/abi"
)

// Classifier makes calls to an API whose errors are JSON, and names their outcomes.
type Classifier struct {
	// Problem lists the paths at which an answer describes an error.
	Problem []string
	// Classify gives the result for a response. [Picked] gives it the value at each of Problem.
	Classify func(*abi.Response) *abi.Result
}

// Do makes a call, and returns the values at the pick paths, and the result.
func (k Classifier) Do(c *Call, request *abi.Request, pick ...string) ([]string, *abi.Result) {
	request.Pick = slices.Concat(k.Problem, pick)
	r := c.HTTP(request)
	return Values(request, r)[len(k.Problem):], k.Classify(r)
}

// Perform makes a call whose result is all that matters.
func (k Classifier) Perform(c *Call, request *abi.Request) *abi.Result {
	_, result := k.Do(c, request)
	return result
}

// Create makes a call whose answer has a new message's id at a path.
func (k Classifier) Create(c *Call, request *abi.Request, idPath string) *abi.Result {
	id, result := k.Do(c, request, idPath)
	if IsDone(result) {
		result.Message = &abi.Message{Id: id[0]}
	}
	return result
}

// Check makes a call whose answer has the bot's name at a path.
func (k Classifier) Check(c *Call, request *abi.Request, namePath string) *abi.Result {
	name, result := k.Do(c, request, namePath)
	result.Detail = cmp.Or(result.Detail, name[0])
	return result
}

// IsDone reports whether an operation or a call succeeded.
func IsDone(result *abi.Result) bool { return result.Outcome == abi.Outcome_OUTCOME_DONE }

// IsRefused reports whether trying again would be useless.
func IsRefused(result *abi.Result) bool { return result.Outcome == abi.Outcome_OUTCOME_REFUSED }

// Get builds a GET with a query of alternating names and values, less those that are empty.
func Get(endpoint, path string, query ...string) *abi.Request {
	return &abi.Request{Endpoint: endpoint, Method: "GET", Path: path, Query: Pairs(query...)}
}
