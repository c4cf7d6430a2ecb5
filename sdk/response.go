package sdk

import "github.com/openclawd/openclawd/abi"

// Errors gives the outcomes of a platform's error codes. Any other code is refused for good.
type Errors map[string]abi.Outcome

// Result classifies an error. The detail is for the operator.
func (e Errors) Result(code, detail string) *abi.Result {
	if outcome, known := e[code]; known {
		return Failed(outcome, detail)
	}
	return Refused(detail)
}

// Fetch is a Download's whole work: it has the host save what a request returns.
func (c *Call) Fetch(request *abi.Request) *abi.Result {
	request.Save = true
	return Outcome(c.HTTP(request))
}

// Outcome is the result of a call whose status says all there is to know.
func Outcome(r *abi.Response) *abi.Result {
	if trouble := Trouble(r); trouble != nil {
		return trouble
	}
	if !OK(r) {
		return Refused(Status(r))
	}
	return Done()
}
