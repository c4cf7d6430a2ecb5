package openclawd

import (
	"io/fs"
	"os"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/openclawd/openclawd/abi/manifest"
)

func abiReference(t *testing.T) string {
	t.Helper()
	page, err := os.ReadFile("docs/abi.md")
	if err != nil {
		t.Fatal(err)
	}
	return string(page)
}

func TestTheABIReferenceGivesEveryFieldWithItsNumber(t *testing.T) {
	var (
		message = regexp.MustCompile(`^message (\w+)`)
		field   = regexp.MustCompile(`^ +\w.* (\w+) = (\d+);`)
		value   = regexp.MustCompile(`^ +([A-Z0-9_]+) = (\d+);`)
	)
	page, checked := abiReference(t), 0
	expect := func(name, number string) {
		checked++
		if !regexp.MustCompile("`" + regexp.QuoteMeta(name) + "` (\\| )?" + number + `\b`).MatchString(page) {
			t.Errorf("docs/abi.md lacks %s with the number %s", name, number)
		}
	}
	files, _ := fs.Glob(Kit, "abi/*.proto")
	for _, file := range files {
		source, _ := Kit.ReadFile(file)
		var within string
		for line := range strings.Lines(string(source)) {
			if found := message.FindStringSubmatch(line); found != nil {
				within = found[1]
			} else if found := value.FindStringSubmatch(line); found != nil {
				expect(found[1], found[2])
			} else if found := field.FindStringSubmatch(line); found != nil {
				expect(within+"."+found[1], found[2])
			}
		}
	}
	if checked < 100 {
		t.Errorf("only %d fields and values were found in %q", checked, files)
	}
}

func TestTheABIReferenceNamesEveryManifestKey(t *testing.T) {
	page := abiReference(t)
	for _, key := range keysOf(reflect.TypeFor[manifest.Manifest](), "") {
		if !strings.Contains(page, "`"+key+"`") {
			t.Errorf("docs/abi.md lacks the key %s", key)
		}
	}
}

func keysOf(kind reflect.Type, path string) (keys []string) {
	switch {
	case kind.Kind() == reflect.Pointer || kind.Kind() == reflect.Slice:
		return keysOf(kind.Elem(), path)
	case kind.Kind() == reflect.Map && kind.Elem().Kind() == reflect.Struct:
		return keysOf(kind.Elem(), path+".*")
	case kind.Kind() != reflect.Struct:
		return []string{strings.TrimPrefix(path, ".")}
	}
	for field := range kind.Fields() {
		keys = append(keys, keysOf(field.Type, path+"."+field.Tag.Get("toml"))...)
	}
	return keys
}

func TestTheABIReferencesManifestLoads(t *testing.T) {
	_, example, _ := strings.Cut(abiReference(t), "```toml\n")
	example, _, _ = strings.Cut(example, "```")
	if _, err := manifest.Parse([]byte(example)); err != nil {
		t.Error(err)
	}
}
