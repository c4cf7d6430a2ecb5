package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/openclawd/openclawd/host/plugin"
	"github.com/openclawd/openclawd/host/plugin/dropin"
	"github.com/openclawd/openclawd/internal/conformance"
)

type pluginTestCommand struct {
	Sim     string         `placeholder:"COMMAND|URL" help:"What starts the simulator, or a running one. Default: the Go package ./sim."`
	Runtime string         `enum:"all,wasm,process" default:"all" help:"wasm or process. Default: each that the plugin has code for."`
	Only    *regexp.Regexp `name:"run" placeholder:"REGEXP" help:"Run only the scenarios whose names match."`
	Trace   bool           `help:"Print every call of every scenario, with secrets redacted."`
	JSON    bool           `help:"Print JSON."`
	Folder  string         `arg:"" default:"." help:"The folder with plugin.toml, and plugin.wasm or plugin.bin."`
}

func (c *pluginTestCommand) Run(ctx context.Context, env *environment) error {
	code, err := dropin.Load(c.Folder)
	if err != nil {
		return err
	}
	runtimes, err := c.runtimes(code)
	if err != nil {
		return err
	}
	scratch, err := os.MkdirTemp("", "openclawd-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	simulator, err := c.simulator(ctx, scratch)
	if err != nil {
		return err
	}
	// Whoever runs a folder's simulator already trusts its code.
	loader, err := plugin.NewLoader(plugin.Options{CacheDir: testCacheDir(scratch), AllowUnconfined: true})
	if err != nil {
		return err
	}
	defer loader.Close()

	var results []conformance.Result
	for _, runtime := range runtimes {
		more, err := c.play(ctx, conformance.Options{Package: code, Runtime: runtime, Loader: loader, Simulator: simulator})
		if err != nil {
			return err
		}
		results = append(results, more...)
	}
	return c.report(env, results)
}

func (c *pluginTestCommand) runtimes(code *plugin.Package) ([]string, error) {
	var runtimes []string
	if len(code.Wasm) > 0 && c.Runtime != plugin.Process {
		runtimes = append(runtimes, plugin.Wasm)
	}
	if len(code.Native) > 0 && c.Runtime != plugin.Wasm {
		runtimes = append(runtimes, plugin.Process)
	}
	if runtimes == nil {
		return nil, usageError{fmt.Errorf("%s has no code for --runtime %s: wasm needs %s, and process %s",
			c.Folder, c.Runtime, dropin.WasmFile, dropin.NativeFile)}
	}
	return runtimes, nil
}

func (c *pluginTestCommand) simulator(ctx context.Context, scratch string) (conformance.Simulator, error) {
	switch words := strings.Fields(c.Sim); {
	case len(words) == 1 && strings.Contains(c.Sim, "://"):
		return conformance.Simulator{URL: words[0]}, nil
	case len(words) > 0:
		return conformance.Simulator{Command: words, Dir: c.Folder}, nil
	}
	for _, dir := range []string{filepath.Join(c.Folder, "sim", "cmd"), filepath.Join(c.Folder, "sim")} {
		if _, err := os.Stat(dir); err == nil {
			return conformance.BuildSimulator(ctx, dir, scratch)
		}
	}
	return conformance.Simulator{}, usageError{fmt.Errorf("%s has no folder sim, so give the simulator with --sim", c.Folder)}
}

// testCacheDir keeps compiled code from one run to the next, apart from the daemon's.
func testCacheDir(scratch string) string {
	if root, err := os.UserCacheDir(); err == nil {
		return filepath.Join(root, "openclawd", "tested")
	}
	return filepath.Join(scratch, "cache")
}

// play runs the chosen scenarios on one runtime. In a full run the first goes alone, since what fails it would fail them all.
func (c *pluginTestCommand) play(ctx context.Context, options conformance.Options) ([]conformance.Result, error) {
	suite, err := conformance.Open(ctx, options)
	if err != nil {
		return nil, err
	}
	defer suite.Close()
	names := slices.DeleteFunc(suite.Scenarios(), func(name string) bool { return c.Only != nil && !c.Only.MatchString(name) })
	if len(names) == 0 {
		return nil, usageError{fmt.Errorf("--run matches none of the scenarios: %s", strings.Join(suite.Scenarios(), ", "))}
	}
	results := make([]conformance.Result, len(names))
	var running sync.WaitGroup
	for i, name := range names {
		running.Go(func() { results[i] = suite.Run(ctx, name) })
		first := i == 0 && c.Only == nil
		if first || options.Simulator.URL != "" {
			running.Wait()
		}
		if first && results[0].Status == conformance.Failed {
			return results[:1], ctx.Err()
		}
	}
	running.Wait()
	return results, ctx.Err()
}

func (c *pluginTestCommand) report(env *environment, results []conformance.Result) (err error) {
	counts := map[conformance.Status]int{}
	for i, result := range results {
		counts[result.Status]++
		if !c.Trace && result.Status != conformance.Failed {
			results[i].Trace = nil
		}
	}
	if c.JSON {
		err = env.printJSON(results)
	} else {
		c.print(env.stdout, results)
		fmt.Fprintf(env.stdout, "\n%d passed, %d failed, %d did not apply\n",
			counts[conformance.Passed], counts[conformance.Failed], counts[conformance.Skipped])
	}
	if counts[conformance.Failed] > 0 {
		return errors.New("the plugin does not conform")
	}
	return err
}

// print gives each scenario a line, and then explains those that need it.
func (c *pluginTestCommand) print(w io.Writer, results []conformance.Result) {
	for _, result := range results {
		name := result.Runtime + "/" + result.Scenario
		switch result.Status {
		case conformance.Passed:
			fmt.Fprintln(w, "ok  ", harmless(name))
		case conformance.Skipped:
			fmt.Fprintln(w, "n/a ", harmless(name+": "+result.Reason))
		default:
			fmt.Fprintln(w, "FAIL", harmless(name))
		}
	}
	for _, result := range results {
		if result.Status == conformance.Failed || result.Status == conformance.Passed && c.Trace {
			fmt.Fprintf(w, "\n%s/%s %s\n", result.Runtime, harmless(result.Scenario), result.Status)
			for line := range strings.SplitSeq(result.Explain(c.Trace), "\n") {
				fmt.Fprintln(w, " ", harmless(line))
			}
		}
	}
}
