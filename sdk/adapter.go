// Package sdk is what the author of a channel plugin imports.
//
// An adapter describes one chat platform in a few ordinary methods. Each turns an operation into
// HTTP calls, which the host makes, and names the outcome. Splitting, markup, pacing, retries and
// credentials are the host's business. Only [Adapter.Send] is required; the other interfaces add
// what the manifest declares.
//
// An instance can be dropped between any two operations, so an adapter keeps what it must remember
// in checkpoints. Its methods run one at a time and interleave only at [Call.HTTP]: they need no
// locks, and must not start goroutines, sleep, or hold a mutex across a call.
//
// Package serve turns an adapter into a WASM module or a process.
package sdk

import (
	"strconv"

	"github.com/openclawd/openclawd/abi"
)

// Factory builds the adapter of one account.
type Factory func(Settings) Adapter

// Settings are the account's values for the manifest's settings, with defaults filled in.
// A secret reads "set" if it has a value, and so does "webhookUrl".
type Settings map[string]string

// Has reports whether the setting has a value.
func (s Settings) Has(name string) bool { return s[name] != "" }

// Bool returns a boolean setting.
func (s Settings) Bool(name string) bool { return s[name] == "true" }

// Int returns an integer setting, or 0 if it has no value.
func (s Settings) Int(name string) int64 {
	value, _ := strconv.ParseInt(s[name], 10, 64) // the host has checked it
	return value
}

// Adapter is all that a channel must do.
type Adapter interface {
	// Send posts a new message, and returns [Sent] with its id.
	Send(c *Call, a *abi.Action) *abi.Result
}

// Editor replaces a message's content, which lets a reply grow in place.
type Editor interface {
	Edit(c *Call, a *abi.Action) *abi.Result
}

// Appender adds to the end of a message.
type Appender interface {
	Append(c *Call, a *abi.Action) *abi.Result
}

// Deleter removes a message.
type Deleter interface {
	Delete(c *Call, a *abi.Action) *abi.Result
}

// Typist shows that the bot is writing or, if the action is the last, stops showing it.
type Typist interface {
	Typing(c *Call, a *abi.Action) *abi.Result
}

// MediaSender posts a file with a caption.
type MediaSender interface {
	Media(c *Call, a *abi.Action) *abi.Result
}

// Streamer drives the platform's native stream.
type Streamer interface {
	StreamStart(c *Call, a *abi.Action) *abi.Result
	StreamUpdate(c *Call, a *abi.Action) *abi.Result
	StreamStop(c *Call, a *abi.Action) *abi.Result
}

// Finder settles a send whose outcome is unknown: [Sent] if a message has the action's key, and
// gone if none has.
type Finder interface {
	LookUp(c *Call, a *abi.Action) *abi.Result
}

// Listener receives messages. Both methods return [Listen].
type Listener interface {
	// Connect names the subscription that the host is to hold open.
	Connect(c *Call, connect *abi.Connect) *abi.Result
	// Receive turns data from the subscription or the webhook into events.
	Receive(c *Call, received *abi.Receive) *abi.Result
}

// Downloader fetches a received attachment, with a request that sets Save.
type Downloader interface {
	Download(c *Call, download *abi.Download) *abi.Result
}

// Checker tries the credentials without changing anything. The result's detail names the bot.
type Checker interface {
	Check(c *Call, check *abi.Check) *abi.Result
}
