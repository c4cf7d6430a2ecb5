package frozen

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/dynamicpb"
)

// The kinds of line on a tape.
const (
	kindDo       = "do"       // the test asks for an action, given as JSON
	kindListen   = "listen"   // the test waits for an event
	kindDownload = "download" // the test fetches the last event's attachment
	kindGot      = "got"      // what came of any of those
	kindHost     = "host"     // a HostBatch
	kindPlugin   = "plugin"   // a PluginBatch
	kindCall     = "call"     // an HTTP request that reached the platform
	kindAnswer   = "answer"   // the platform's status and body
)

// platformURL stands on a tape for the platform's address, whose port changes.
const platformURL = "{platform}"

// tape is all that passed between one account's host, plugin and platform, a line for each step.
type tape struct {
	t         *testing.T
	schema    schema
	recording bool

	mu    sync.Mutex
	lines []string // those written, or those still to come
}

func (p *tape) write(kind, text string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.lines = append(p.lines, strings.TrimSpace(kind+" "+text))
}

// next returns an empty kind at the end, or once the host has strayed from the tape.
func (p *tape) next() (kind, text string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.lines) == 0 || p.t.Failed() {
		return "", ""
	}
	kind, text, _ = strings.Cut(p.lines[0], " ")
	p.lines = p.lines[1:]
	return kind, text
}

func (p *tape) read(want string) string {
	kind, text := p.next()
	if kind != want && !p.t.Failed() {
		p.t.Errorf("the host is at a %s line, and the tape at: %s %s", want, cmp.Or(kind, "its end"), text)
	}
	return text
}

// observe records what the host did, or compares it with the recording.
func (p *tape) observe(kind, text string) {
	if p.recording {
		p.write(kind, text)
		return
	}
	want := p.read(kind)
	if kind == kindHost {
		want = p.schema.text(p.schema.wire(want, "HostBatch"), "HostBatch") // prototext's spacing varies on purpose
	}
	if text != want && !p.t.Failed() {
		p.t.Errorf("%s:\n got %s\nwant %s", kind, text, want)
	}
}

// schema is the ABI as one release knew it.
type schema struct {
	t     *testing.T
	types *dynamicpb.Types
}

func loadSchema(t *testing.T, release string) schema {
	var image descriptorpb.FileDescriptorSet
	check(t, proto.Unmarshal(must(os.ReadFile(filepath.Join(release, "abi.binpb"))), &image))
	return schema{t, dynamicpb.NewTypes(must(protodesc.NewFiles(&image)))}
}

func (s schema) empty(name string) proto.Message {
	return must(s.types.FindMessageByName(protoreflect.FullName("openclawd.abi.v1." + name))).New().Interface()
}

// text is what that release reads in an encoded message, which leaves out any newer field.
func (s schema) text(wire []byte, name string) string {
	message := s.empty(name)
	check(s.t, proto.UnmarshalOptions{DiscardUnknown: true}.Unmarshal(wire, message))
	return string(must(prototext.Marshal(message)))
}

// wire is how that release encodes a message.
func (s schema) wire(text, name string) []byte {
	message := s.empty(name)
	check(s.t, prototext.Unmarshal([]byte(text), message))
	return must(proto.Marshal(message))
}

// check may be called on any goroutine.
func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Error(err)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
