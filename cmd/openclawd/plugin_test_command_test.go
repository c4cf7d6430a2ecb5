package main

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/openclawd/openclawd/abi/manifest"
	"github.com/openclawd/openclawd/host/plugin"
	"github.com/openclawd/openclawd/host/plugin/dropin"
	"github.com/openclawd/openclawd/host/plugin/plugintest"
	"github.com/openclawd/openclawd/internal/conformance"
	telegramsim "github.com/openclawd/openclawd/plugins/telegram/sim"
)

func TestPluginTestReportsOnAFolder(t *testing.T) {
	code, folder := plugintest.Package(t, "../../plugins/telegram/cmd", plugin.Process), t.TempDir()
	for name, content := range map[string][]byte{
		manifest.FileName: bytes.Replace(code.Source, []byte("limit = 4096"), []byte("limit = 6000"), 1),
		dropin.NativeFile: code.Native,
	} {
		if err := os.WriteFile(filepath.Join(folder, name), content, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	simulator, err := telegramsim.New().Start(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	expect := func(status int, args string, wants ...string) []byte {
		t.Helper()
		var stdout, stderr bytes.Buffer
		got := run(t.Context(), append([]string{"plugin", "test", folder}, strings.Fields(args)...), nil, &stdout, &stderr)
		output := stdout.String() + stderr.String()
		for _, want := range wants {
			if got != status || !strings.Contains(output, want) {
				t.Errorf("%s: want status %d and %q, got %d and\n%s", args, status, want, got, output)
			}
		}
		return stdout.Bytes()
	}

	sim := "--sim " + simulator.URL
	expect(exitUsage, "", "give the simulator with --sim")
	expect(exitUsage, sim+" --runtime wasm", "wasm needs plugin.wasm")
	expect(exitUsage, sim+" --run nothing", "none of the scenarios: direct, ")
	expect(0, sim+" --run ^direct$|quiet --trace", "ok   process/direct", "n/a  process/mode-quiet: ", "/bot[redacted]/sendMessage")
	var results []conformance.Result
	report := expect(exitFailed, sim+" --run ^long$ --json", "Lower formats.entities.limit")
	if err := json.Unmarshal(report, &results); err != nil || len(results) != 1 || results[0].Status != conformance.Failed {
		t.Errorf("got %+v, %v", results, err)
	}
}
