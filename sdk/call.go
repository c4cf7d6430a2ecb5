package sdk

import (
	"fmt"
	"runtime/debug"
	"slices"

	"github.com/openclawd/openclawd/abi"
)

const retryAfterHeader = "Retry-After"

// Call is an operation in progress, and its way to the outside world.
type Call struct {
	// Checkpoint is what Connect or Receive last stored for the account.
	Checkpoint []byte

	http func(*abi.Request) *abi.Response
	log  func(*abi.Log)
}

// HTTP has the host make a request, and waits for the response, which is never nil. Other
// operations run meanwhile. If the host gives up on the operation, HTTP does not return, and
// deferred functions run.
//
// Retry-After is picked after the request's own headers, for [Trouble].
func (c *Call) HTTP(request *abi.Request) *abi.Response {
	asked := *request
	asked.PickHeaders = append(slices.Clip(request.PickHeaders), retryAfterHeader)
	return c.http(&asked)
}

// Debugf writes to the operator's log, which shows it only when debugging.
func (c *Call) Debugf(format string, args ...any) { c.logf(abi.Log_LEVEL_DEBUG, format, args...) }

// Infof writes to the operator's log.
func (c *Call) Infof(format string, args ...any) { c.logf(abi.Log_LEVEL_INFO, format, args...) }

// Warnf writes a warning to the operator's log.
func (c *Call) Warnf(format string, args ...any) { c.logf(abi.Log_LEVEL_WARN, format, args...) }

// Errorf writes an error to the operator's log.
func (c *Call) Errorf(format string, args ...any) { c.logf(abi.Log_LEVEL_ERROR, format, args...) }

func (c *Call) logf(level abi.Log_Level, format string, args ...any) {
	c.log(&abi.Log{Level: level, Text: fmt.Sprintf(format, args...)})
}

// Run performs one operation directly, with http in the host's place. It is for unit tests.
func Run(adapter Adapter, op *abi.Operation, http func(*abi.Request) *abi.Response) *abi.Result {
	c := &Call{Checkpoint: op.Checkpoint, http: http, log: func(*abi.Log) {}}
	return c.perform(adapter, op)
}

// abandoned is the panic that unwinds an operation which the host has cancelled.
type abandoned struct{}

// perform turns an adapter's bug into the failure of this operation alone.
func (c *Call) perform(adapter Adapter, op *abi.Operation) (result *abi.Result) {
	defer func() {
		if cause := recover(); cause != nil && cause != (abandoned{}) {
			c.Errorf("panic: %v\n%s", cause, debug.Stack())
			result = Refused(fmt.Sprintf("the plugin panicked, which its author must fix: %v", cause))
		}
	}()
	if result = c.dispatch(adapter, op); result == nil {
		return Refused("the plugin returned no result, which its author must fix")
	}
	return result
}

func (c *Call) dispatch(adapter Adapter, op *abi.Operation) *abi.Result {
	switch kind := op.Kind.(type) {
	case *abi.Operation_Action:
		return c.act(adapter, kind.Action)
	case *abi.Operation_Connect:
		if _, listens := adapter.(Listener); !listens {
			return Done() // a channel that only sends has nothing to hold open
		}
		return optional(adapter, "Listener", Listener.Connect, c, kind.Connect)
	case *abi.Operation_Receive:
		return optional(adapter, "Listener", Listener.Receive, c, kind.Receive)
	case *abi.Operation_Download:
		return optional(adapter, "Downloader", Downloader.Download, c, kind.Download)
	case *abi.Operation_Check:
		return optional(adapter, "Checker", Checker.Check, c, kind.Check)
	}
	return Refused("the plugin's SDK does not know this operation")
}

func (c *Call) act(adapter Adapter, a *abi.Action) *abi.Result {
	switch a.Kind {
	case abi.Action_KIND_SEND:
		return adapter.Send(c, a)
	case abi.Action_KIND_EDIT:
		return optional(adapter, "Editor", Editor.Edit, c, a)
	case abi.Action_KIND_APPEND:
		return optional(adapter, "Appender", Appender.Append, c, a)
	case abi.Action_KIND_DELETE:
		return optional(adapter, "Deleter", Deleter.Delete, c, a)
	case abi.Action_KIND_TYPING:
		return optional(adapter, "Typist", Typist.Typing, c, a)
	case abi.Action_KIND_MEDIA:
		return optional(adapter, "MediaSender", MediaSender.Media, c, a)
	case abi.Action_KIND_STREAM_START:
		return optional(adapter, "Streamer", Streamer.StreamStart, c, a)
	case abi.Action_KIND_STREAM_UPDATE:
		return optional(adapter, "Streamer", Streamer.StreamUpdate, c, a)
	case abi.Action_KIND_STREAM_STOP:
		return optional(adapter, "Streamer", Streamer.StreamStop, c, a)
	case abi.Action_KIND_LOOK_UP:
		return optional(adapter, "Finder", Finder.LookUp, c, a)
	}
	return Refused("the plugin's SDK does not know this action")
}

// optional calls a method of the interface I, if the adapter implements it.
func optional[I, A any](adapter Adapter, name string, method func(I, *Call, A) *abi.Result, c *Call, argument A) *abi.Result {
	able, ok := adapter.(I)
	if !ok {
		return Refused("the adapter does not implement sdk." + name)
	}
	return method(able, c, argument)
}
