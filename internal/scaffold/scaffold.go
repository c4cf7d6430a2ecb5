// Package scaffold writes a new Go plugin that builds by itself.
//
// The plugin is a renamed copy of the folder mychat, which is ordinary code of this module so that
// it is compiled and tested with the rest.
package scaffold

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"regexp"
	"strings"
	"testing/fstest"

	"github.com/openclawd/openclawd"
	"github.com/openclawd/openclawd/abi/manifest"
)

const (
	ourModule  = "github.com/openclawd/openclawd"
	sampleName = "mychat"
	// kitFolder holds the new plugin's own copy of abi and sdk.
	kitFolder = "third_party/openclawd"
)

//go:embed all:mychat
var sample embed.FS

// kitImports are the modules that abi and sdk need.
var kitImports = []string{
	"github.com/BurntSushi/toml",
	"github.com/aperturerobotics/protobuf-go-lite",
	"github.com/coder/websocket",
	"github.com/fatih/color",
	"github.com/golang/protobuf",
	"github.com/hashicorp/go-hclog",
	"github.com/hashicorp/go-plugin",
	"github.com/hashicorp/yamux",
	"github.com/mattn/go-colorable",
	"github.com/mattn/go-isatty",
	"github.com/oklog/run",
	"github.com/tidwall/gjson",
	"github.com/tidwall/match",
	"github.com/tidwall/pretty",
	"github.com/yuin/goldmark",
	"golang.org/x/net",
	"golang.org/x/sys",
	"golang.org/x/text",
	"google.golang.org/genproto/googleapis/rpc",
	"google.golang.org/grpc",
	"google.golang.org/protobuf",
}

// Write makes a plugin of that name in a folder, which must be new or empty.
func Write(folder, name string) error {
	files, err := filesOf(name)
	if err != nil {
		return err
	}
	if present, _ := os.ReadDir(folder); len(present) > 0 { // any other obstacle stops the copy
		return fmt.Errorf("%s is not empty", folder)
	}
	return os.CopyFS(folder, files)
}

func filesOf(name string) (fs.FS, error) {
	module := "example.com/" + name
	rename := strings.NewReplacer(ourModule+"/internal/scaffold/"+sampleName, module, sampleName, name)
	files := fstest.MapFS{}
	add := func(file, content string) { files[file] = &fstest.MapFile{Data: []byte(content)} }
	err := errors.Join(
		eachSource(sample, func(file, content string) { add(strings.TrimPrefix(file, sampleName+"/"), rename.Replace(content)) }),
		eachSource(openclawd.Kit, func(file, content string) { add(path.Join(kitFolder, file), content) }),
	)
	if err != nil {
		return nil, err
	}
	if _, err := manifest.Parse(files[manifest.FileName].Data); err != nil {
		return nil, fmt.Errorf("%q is no name for a plugin: use up to 32 lower-case letters, digits and hyphens, starting with a letter", name)
	}
	pinned := pins(string(files[kitFolder+"/go.mod"].Data))
	add(kitFolder+"/go.mod", "module "+ourModule+"\n\n"+pinned)
	add("go.mod", fmt.Sprintf("module %s\n\n%s\nrequire %s v0.0.0\n\nreplace %[3]s => ./%s\n", module, pinned, ourModule, kitFolder))
	files["go.sum"] = files[kitFolder+"/go.sum"]
	return files, nil
}

func eachSource(tree fs.FS, visit func(file, content string)) error {
	return fs.WalkDir(tree, ".", func(file string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || strings.HasSuffix(file, "_test.go") {
			return err
		}
		content, err := fs.ReadFile(tree, file)
		visit(file, string(content))
		return err
	})
}

// pins returns the part of our go.mod that the kit needs: the versions of Go and of its imports.
func pins(goMod string) string {
	line := func(start string) string {
		return strings.TrimSpace(regexp.MustCompile(`(?m)^\s*` + regexp.QuoteMeta(start) + ` \S+`).FindString(goMod))
	}
	var text strings.Builder
	fmt.Fprintf(&text, "%s\n\nrequire (\n", line("go"))
	for _, module := range kitImports {
		fmt.Fprintf(&text, "\t%s\n", line(module))
	}
	return text.String() + ")\n"
}
