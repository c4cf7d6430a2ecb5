package plugins_test

import (
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/openclawd/openclawd/host/plugin/plugintest"
	"github.com/openclawd/openclawd/internal/conformance"
	"github.com/openclawd/openclawd/plugins"
)

// TestConformance runs the suite over each of plugins.Adapters, which needs the main packages
// NAME/cmd and NAME/sim/cmd. One plugin, runtime or scenario runs alone as in
//
//	go test ./plugins -run 'Conformance/slack/wasm/^long$'
func TestConformance(t *testing.T) {
	for _, name := range slices.Sorted(maps.Keys(plugins.Adapters)) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dependOn(t, name, "../sdk")
			simulator := conformance.Simulator{Command: []string{plugintest.Program(t, filepath.Join(name, "sim", "cmd"))}}
			for _, runtime := range plugintest.Runtimes {
				t.Run(runtime, func(t *testing.T) { conform(t, name, runtime, simulator) })
			}
		})
	}
}

func conform(t *testing.T, name, runtime string, simulator conformance.Simulator) {
	code := plugintest.Package(t, filepath.Join(name, "cmd"), runtime)
	suite, err := conformance.Open(t.Context(), conformance.Options{
		Package: code, Runtime: runtime, Loader: plugintest.Loader(t), Simulator: simulator,
	})
	if err != nil {
		t.Fatal(err)
	}
	defer suite.Close()

	// Scenarios mostly wait, so far more run at once than t.Parallel would allow.
	var running sync.WaitGroup
	for _, scenario := range suite.Scenarios() {
		running.Go(func() {
			t.Run(scenario, func(t *testing.T) {
				switch result := suite.Run(t.Context(), scenario); result.Status {
				case conformance.Failed:
					t.Error(result.Explain(testing.Verbose()))
				case conformance.Skipped:
					t.Log("does not apply: " + result.Reason)
				}
			})
		})
	}
	running.Wait()
}

// dependOn reads folders that the test builds from and does not import, so that go test does not
// repeat a cached result after they have changed.
func dependOn(t *testing.T, folders ...string) {
	for _, folder := range folders {
		if err := filepath.WalkDir(folder, func(_ string, _ fs.DirEntry, err error) error { return err }); err != nil {
			t.Fatal(err)
		}
	}
}
