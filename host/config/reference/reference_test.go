package reference_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/BurntSushi/toml"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/openclawd/openclawd/abi/manifest"
	"github.com/openclawd/openclawd/host/config"
	"github.com/openclawd/openclawd/host/config/reference"
)

const (
	pageFile   = "../../../docs/configuration.md"
	schemaFile = "../../../docs/config.schema.json"
	marker     = "<!-- The rest of this page is written by `go generate ./host/config/...`. -->\n"
)

var update = flag.Bool("update", false, "rewrite the generated files")

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func bundled() (manifests []*manifest.Manifest) {
	for _, file := range must(filepath.Glob("../../../plugins/*/" + manifest.FileName)) {
		manifests = append(manifests, must(manifest.Parse(must(os.ReadFile(file)))))
	}
	return manifests
}

func TestTheGeneratedFilesAreCurrent(t *testing.T) {
	prose, _, _ := strings.Cut(string(must(os.ReadFile(pageFile))), marker)
	for file, want := range map[string][]byte{
		pageFile:   []byte(prose + marker + reference.Markdown(bundled())),
		schemaFile: must(reference.Schema(bundled())),
	} {
		if *update {
			if err := os.WriteFile(file, want, 0o644); err != nil {
				t.Fatal(err)
			}
		}
		if !bytes.Equal(must(os.ReadFile(file)), want) {
			t.Errorf("%s is out of date; run go generate ./host/config/...", filepath.Base(file))
		}
	}
}

func load(source string) error {
	plugins := map[string]config.Plugin{}
	for _, m := range bundled() {
		plugins[m.Name] = config.Plugin{Manifest: m, Bundled: true}
	}
	opts := config.Options{Offline: true, Plugins: func(config.Plugins) map[string]config.Plugin { return plugins }}
	_, err := config.Parse([]byte(source), "c.toml", opts)
	return err
}

func TestEveryBundledManifestFitsTheConfig(t *testing.T) {
	for _, m := range bundled() {
		if err := load("[channels." + m.Name + "]"); err != nil {
			t.Error(err)
		}
	}
}

func TestTheSchemaAgreesWithTheLoader(t *testing.T) {
	compiler := jsonschema.NewCompiler()
	document := must(jsonschema.UnmarshalJSON(bytes.NewReader(must(reference.Schema(bundled())))))
	if err := compiler.AddResource("schema.json", document); err != nil {
		t.Fatal(err)
	}
	schema := must(compiler.Compile("schema.json"))

	valid := map[string]bool{
		`channels.telegram = { botToken = { file = "t" }, allowFrom = [1, "2"], streaming.mode = "${MODE}" }`: true,
		`tenants.a.channels.telegram.accounts.b.chats.1.streaming.progress.label = false`:                     true,
		`channels.discord = { plugin = "telegram", botToken = "t" }`:                                          true,

		`channels.telegram.botTokn = "t"`:                   false,
		`channels.telegram.streaming.mode = "fast"`:         false,
		`channels.telegram.streaming = true`:                false,
		`channels.telegram.chats.1.botToken = "t"`:          false,
		`channels.telegram.accounts.a.textChunkLimit = 0`:   false,
		`agents.entries.a.apiKey = { file = "a", b = "c" }`: false,
		`blockStreamingDefault = "on"`:                      false,
		`tenants.a.api.listen = ":1"`:                       false,
	}
	for _, example := range regexp.MustCompile("(?s)```toml\n(.*?)```").FindAllStringSubmatch(string(must(os.ReadFile(pageFile))), -1) {
		valid[example[1]] = true
	}
	for source, want := range valid {
		var values map[string]any
		must(toml.Decode(source, &values))
		schemaErr := schema.Validate(must(jsonschema.UnmarshalJSON(bytes.NewReader(must(json.Marshal(values))))))
		if loadErr := load(source); (schemaErr == nil) != want || (loadErr == nil) != want {
			t.Errorf("%s\nvalid is %v, but the schema says %v and the loader %v", source, want, schemaErr, loadErr)
		}
	}
}
