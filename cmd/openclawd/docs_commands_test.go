package main

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/alecthomas/kong"
	"github.com/rogpeppe/go-internal/testscript"
)

var (
	// invocation captures a program's name and its arguments, up to the shell's next operator.
	invocation = regexp.MustCompile(`(?m)(?:^|[|(&] ?|^ +|bin/|sudo (?:-u \w+ )?|exec [\w-]+ )(openclawd|make) ([^|&>)\n]+)`)
	shellWord  = regexp.MustCompile(`'[^']*'|"[^"]*"|\S+`)
	comment    = regexp.MustCompile(`(?m)(^| )#.*`)
)

func TestEveryCommandInTheManualExists(t *testing.T) {
	makefile, parser, checked := string(readProjectFile(t, "Makefile")), kong.Must(&cli{}), 0
	for _, p := range manual(t) {
		code := strings.Join(slices.Concat(p.code("sh"), p.spans), "\n")
		for _, found := range invocation.FindAllStringSubmatch(comment.ReplaceAllString(code, ""), -1) {
			checked++
			words := shellWord.FindAllString(found[2], -1)
			if found[1] == "make" {
				if !strings.Contains(makefile, "\n"+words[0]+":") {
					t.Errorf("%s: the Makefile has no target %s", p.name, words[0])
				}
				continue
			}
			// Unlike parsing, tracing lets prose leave out a command's arguments.
			if trace, _ := kong.Trace(parser, words); trace.Error != nil {
				t.Errorf("%s: openclawd %s: %v", p.name, found[2], trace.Error)
			}
		}
	}
	if checked < 50 {
		t.Errorf("only %d commands were found", checked)
	}
}

// TestTheManualsExamplesRun runs testdata/manual/PAGE.txtar, with the commands of [TestScripts] and:
//
//	example FILE PAGE TEXT [OLD NEW]...  save the first code block of docs/PAGE.md that holds TEXT, with
//	                                     its placeholders replaced
func TestTheManualsExamplesRun(t *testing.T) {
	t.Parallel()
	pages := map[string]page{}
	for _, p := range manual(t) {
		pages[filepath.ToSlash(p.name)] = p
	}
	params := scriptParams(nil)
	params.Dir = filepath.Join("testdata", "manual")
	params.Cmds["example"] = command(3, func(s *stage, args []string) {
		s.saveExample(args[0], pages["docs/"+args[1]+".md"], args[2], args[3:])
	})
	testscript.Run(t, params)
}

func (s *stage) saveExample(file string, p page, holding string, replacements []string) {
	i := slices.IndexFunc(p.blocks, func(b block) bool { return strings.Contains(b.text, holding) })
	if i < 0 {
		s.Fatalf("no code block holds %q", holding)
	}
	example := p.blocks[i].text
	for pair := range slices.Chunk(replacements, 2) {
		if !strings.Contains(example, pair[0]) {
			s.Fatalf("there is no %q in:\n%s", pair[0], example)
		}
		example = strings.ReplaceAll(example, pair[0], pair[1])
	}
	s.Check(os.WriteFile(s.MkAbs(file), []byte(example), 0o600))
}
