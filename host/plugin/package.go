// Package plugin runs channel plugins, as WebAssembly or as confined processes, and supervises them.
//
// A [Loader] turns a [Package] into a [Supervisor] for one account. Whatever a plugin does, it
// costs only its own instance, which is replaced. Package dropin finds packages on disk.
package plugin

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/openclawd/openclawd/abi/manifest"
	"github.com/openclawd/openclawd/host/plugin/confine"
	"github.com/openclawd/openclawd/host/plugin/helper"
	"github.com/openclawd/openclawd/host/plugin/wasm"
)

// The runtimes.
const (
	Wasm    = "wasm"
	Process = "process"
)

// Package is a plugin's manifest and code. It must not be changed once it is in use.
type Package struct {
	Manifest *manifest.Manifest
	Source   []byte // plugin.toml

	Wasm []byte
	// Native is an executable for the process runtime. It is held here so that what runs is what
	// was approved, whatever happens to the file that it came from.
	Native []byte
	// Command is the absolute path and the arguments of a program, in place of Native.
	Command []string

	// Bundled marks a plugin that came with the host, and so is trusted not to attack it.
	Bundled bool
}

// Summary lists the SHA-256 of the manifest and of each kind of code, a line each. It is what a
// signature covers.
func (p *Package) Summary() []byte {
	summary := fmt.Appendf(nil, "openclawd plugin\nmanifest %x\n", sha256.Sum256(p.Source))
	if len(p.Wasm) > 0 {
		summary = fmt.Appendf(summary, "wasm %x\n", sha256.Sum256(p.Wasm))
	}
	if len(p.Native) > 0 {
		summary = fmt.Appendf(summary, "native %x\n", sha256.Sum256(p.Native))
	}
	return summary
}

// Digest identifies the manifest and the code together.
func (p *Package) Digest() string { return fmt.Sprintf("sha256:%x", sha256.Sum256(p.Summary())) }

// RunHelper must come first in main, and in TestMain. The host starts copies of itself to confine
// a process and to compile a stranger's module; in those it does that work and never returns.
func RunHelper() {
	helper.Dispatch(map[string]func([]string) error{confine.Role: confine.Exec, wasm.TrialRole: wasm.RunTrial})
}

// Errors that are nobody's fault.
var (
	ErrClosed = errors.New("the plugin has been closed")
	ErrKilled = errors.New("the plugin's instance was killed")
)

// Party is who can put a failure right.
type Party string

// The parties.
const (
	Author   Party = "the plugin's author"
	Operator Party = "the operator"
)

// Error says that a plugin could not be loaded, or that its instance failed.
type Error struct {
	Plugin string
	Party  Party
	Err    error
}

func (e *Error) Error() string {
	return fmt.Sprintf("plugin %s: %v (for %s to fix)", e.Plugin, e.Err, e.Party)
}

func (e *Error) Unwrap() error { return e.Err }

// blame puts a failure down to the plugin, unless the machine refused something to the host.
func blame(plugin string, err error) *Error {
	_, file := errors.AsType[*fs.PathError](err)
	_, system := errors.AsType[*os.SyscallError](err)
	if file || system || errors.Is(err, helper.ErrNotDispatched) {
		return &Error{plugin, Operator, err}
	}
	return &Error{plugin, Author, err}
}
