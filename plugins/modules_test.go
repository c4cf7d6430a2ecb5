package plugins_test

import (
	"os"
	"regexp"
	"testing"

	"github.com/openclawd/openclawd/plugins"
)

// Tests are built without the modules, so this reads the file that lists them.
func TestEveryAdapterHasItsModuleEmbedded(t *testing.T) {
	source, err := os.ReadFile("modules.go")
	if err != nil {
		t.Fatal(err)
	}
	for name := range plugins.Adapters {
		listed := regexp.MustCompile(`(?s)build/` + name + `\.wasm\s+` + name + `Wasm .*"` + name + `": +` + name + `Wasm,`)
		if !listed.Match(source) {
			t.Errorf("modules.go does not embed %s", name)
		}
	}
}
