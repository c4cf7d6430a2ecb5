package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/BurntSushi/toml"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"

	"github.com/openclawd/openclawd/abi/manifest"
	"github.com/openclawd/openclawd/host/config"
)

const (
	repository = "../.."
	tutorial   = "docs/writing-a-plugin.md"
)

// page is what the tests look at in one page of the manual.
type page struct {
	name     string // from the repository's root
	blocks   []block
	spans    []string // inline code
	links    []string
	headings []string // as anchors
}

type block struct{ language, text string }

func manual(t *testing.T) (pages []page) {
	for _, pattern := range []string{"*.md", "docs/*.md", "docs/*/*.md", "examples/*/*.md"} {
		files, _ := filepath.Glob(filepath.Join(repository, pattern))
		if len(files) == 0 {
			t.Fatalf("no page matches %s", pattern)
		}
		for _, file := range files {
			name, _ := filepath.Rel(repository, file)
			pages = append(pages, readPage(t, name))
		}
	}
	return pages
}

func readPage(t *testing.T, name string) page {
	p, source := page{name: name}, readProjectFile(t, name)
	document := goldmark.New(goldmark.WithExtensions(extension.Table)).Parser().Parse(text.NewReader(source))
	_ = ast.Walk(document, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering {
			return ast.WalkContinue, nil
		}
		switch node := node.(type) {
		case *ast.FencedCodeBlock:
			p.blocks = append(p.blocks, block{string(node.Language(source)), string(node.Lines().Value(source))})
		case *ast.CodeSpan:
			var span bytes.Buffer
			for line := node.FirstChild(); line != nil; line = line.NextSibling() {
				span.Write(line.(*ast.Text).Value(source))
			}
			p.spans = append(p.spans, strings.ReplaceAll(span.String(), "\n", " "))
		case *ast.Link:
			p.links = append(p.links, string(node.Destination))
		case *ast.Image:
			p.links = append(p.links, string(node.Destination))
		case *ast.Heading:
			p.headings = append(p.headings, strings.Map(inAnchor, string(node.Lines().Value(source))))
		}
		return ast.WalkContinue, nil
	})
	return p
}

// inAnchor is how GitHub spells a heading's character in a link.
func inAnchor(r rune) rune {
	switch {
	case r == ' ':
		return '-'
	case r == '-' || r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r):
		return unicode.ToLower(r)
	}
	return -1
}

func readProjectFile(t *testing.T, name string) []byte {
	content, err := os.ReadFile(filepath.Join(repository, name))
	if err != nil {
		t.Fatal(err)
	}
	return content
}

func (p page) code(language string) (texts []string) {
	for _, b := range p.blocks {
		if b.language == language {
			texts = append(texts, b.text)
		}
	}
	return texts
}

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	for _, p := range manual(t) {
		for _, link := range p.links {
			if strings.Contains(link, "://") {
				continue
			}
			file, anchor, _ := strings.Cut(link, "#")
			target := p.name
			if file != "" {
				target = filepath.Join(filepath.Dir(p.name), file)
			}
			if _, err := os.Stat(filepath.Join(repository, target)); err != nil {
				t.Errorf("%s links to %s, which does not exist", p.name, link)
			} else if anchor != "" && !slices.Contains(readPage(t, target).headings, anchor) {
				t.Errorf("%s links to %s, which is no heading", p.name, link)
			}
		}
	}
}

func TestTheChangelogStartsWithThisVersion(t *testing.T) {
	newest := regexp.MustCompile(`(?m)^## (\d\S*)`).FindSubmatch(readProjectFile(t, "CHANGELOG.md"))
	if newest == nil || string(newest[1]) != version {
		t.Errorf("the newest release in CHANGELOG.md is %q, and the version %s", newest, version)
	}
}

func TestTheManualsConfigsLoad(t *testing.T) {
	examples := map[string]string{}
	for _, p := range manual(t) {
		blocks := p.code("toml")
		for i, example := range blocks {
			if filepath.Base(filepath.Dir(p.name)) == "channels" { // a channel's later examples add to its first
				example = overlay(t, blocks[0], example)
			}
			examples[fmt.Sprintf("%s/%d", p.name, i+1)] = example
		}
	}
	for _, name := range []string{"packaging/deb/openclawd.toml", "packaging/cluster/openclawd.toml"} {
		examples[name] = string(readProjectFile(t, name))
	}
	commentedOut := regexp.MustCompile(`(?m)^#(\S)`)
	examples["the package's, switched on"] = commentedOut.ReplaceAllString(examples["packaging/deb/openclawd.toml"], "$1")

	for name, example := range examples {
		// A manifest is no config, and the tutorial's configs need the plugin that it makes.
		if strings.HasPrefix(example, "abi = ") || strings.HasPrefix(name, tutorial) {
			continue
		}
		t.Run(name, func(t *testing.T) {
			status, report := runOn(t, map[string]string{defaultConfigFile: example}, "doctor")
			if status != 0 || strings.Contains("\n"+report, "\nwarning") {
				t.Errorf("doctor says of\n%s\n%s", example, report)
			}
		})
	}
}

// overlay joins two configs, which may have the same tables.
func overlay(t *testing.T, under, over string) string {
	var joined, added map[string]any
	if err := errors.Join(toml.Unmarshal([]byte(under), &joined), toml.Unmarshal([]byte(over), &added)); err != nil {
		t.Fatalf("%v, in:\n%s", err, over)
	}
	mergeTables(joined, added)
	source, _ := toml.Marshal(joined) // cannot fail for what was just decoded
	return string(source)
}

func mergeTables(into, from map[string]any) {
	for key, value := range from {
		earlier, wasTable := into[key].(map[string]any)
		if table, isTable := value.(map[string]any); isTable && wasTable {
			mergeTables(earlier, table)
		} else {
			into[key] = value
		}
	}
}

func TestTheTutorialsConfigLoads(t *testing.T) {
	described, err := manifest.Parse(readProjectFile(t, "internal/scaffold/mychat/plugin.toml"))
	if err != nil {
		t.Fatal(err)
	}
	installed := func(config.Plugins) map[string]config.Plugin {
		return map[string]config.Plugin{"mychat": {Manifest: described}}
	}
	source := strings.Join(readPage(t, tutorial).code("toml"), "")
	if _, err := config.Parse([]byte(source), defaultConfigFile, config.Options{Plugins: installed}); err != nil || source == "" {
		t.Errorf("%v, for:\n%s", err, source)
	}
}
