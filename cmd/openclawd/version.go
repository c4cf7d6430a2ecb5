package main

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"
	"slices"

	"github.com/openclawd/openclawd/abi"
	"github.com/openclawd/openclawd/host/store"
)

// version is the newest release in CHANGELOG.md. The Makefile reads it from this line.
const version = "0.1.0"

type versionCommand struct {
	JSON bool `help:"Print JSON."`
}

// build describes this binary.
type build struct {
	Version      string `json:"version"`
	Commit       string `json:"commit"`   // empty outside a repository, or with -buildvcs=false
	Modified     bool   `json:"modified"` // the source differed from the commit
	ABI          int    `json:"abi"`
	StoreFormat  int    `json:"storeFormat"`
	WasmEmbedded bool   `json:"wasmEmbedded"`
	Go           string `json:"go"`
	Platform     string `json:"platform"`
}

func thisBuild() build {
	stamps := map[string]string{}
	if info, found := debug.ReadBuildInfo(); found {
		for _, setting := range info.Settings {
			stamps[setting.Key] = setting.Value
		}
	}
	var plugins bundled
	return build{
		Version:      version,
		Commit:       stamps["vcs.revision"],
		Modified:     stamps["vcs.modified"] == "true",
		ABI:          abi.Version,
		StoreFormat:  store.Format,
		WasmEmbedded: !slices.ContainsFunc(plugins.Names(), func(name string) bool { return len(plugins.Wasm(name)) == 0 }),
		Go:           runtime.Version(),
		Platform:     runtime.GOOS + "/" + runtime.GOARCH,
	}
}

func (c *versionCommand) Run(env *environment) error {
	b := thisBuild()
	if c.JSON {
		return env.printJSON(b)
	}
	commit := cmp.Or(b.Commit, "unknown")
	if b.Modified {
		commit += ", modified"
	}
	wasm := "embedded"
	if !b.WasmEmbedded {
		wasm = "not embedded, so bundled plugins run as processes"
	}
	_, err := fmt.Fprintf(env.stdout, `openclawd %s
commit        %s
plugin ABI    %d
store format  %d
WASM          %s
built with    %s for %s
`, b.Version, commit, b.ABI, b.StoreFormat, wasm, b.Go, b.Platform)
	return err
}
