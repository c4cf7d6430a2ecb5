// Package media fetches the files that a reply attaches.
//
// The address comes from an agent, so it is not trusted: it reaches only the public internet and
// the folders that the operator listed.
package media

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/netip"
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/openclawd/openclawd/host/egress"
)

// ErrRefused is wrapped by the errors that trying again cannot mend. Any other is a passing fault.
var ErrRefused = errors.New("refused")

func refused(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrRefused, fmt.Sprintf(format, args...))
}

// Limits says what may be fetched.
type Limits struct {
	MaxBytes int64
	Dirs     []string       // the folders that local files may come from
	Allow    []netip.Prefix // the private ranges that count as public
}

func (l Limits) check(size int64) error {
	switch {
	case size > l.MaxBytes:
		return refused("the file is larger than %d bytes", l.MaxBytes)
	case size == 0:
		return refused("the file is empty")
	default:
		return nil
	}
}

// File is a fetched file. Close it to free it.
type File struct {
	Name        string
	ContentType string
	Size        int64

	content io.ReaderAt
	free    func() error
}

// Open returns a reader at the file's start. Several may be in use at once, until Close.
func (f *File) Open() io.Reader { return io.NewSectionReader(f.content, 0, f.Size) }

// Close frees the file.
func (f *File) Close() error {
	if f.free == nil {
		return nil
	}
	return f.free()
}

// Fetch gets the file at an http, https, data or file URL, or at an absolute path.
// Its errors never quote a URL, which may hold a credential.
func Fetch(ctx context.Context, address string, limits Limits) (*File, error) {
	scheme, rest, _ := strings.Cut(address, ":")
	switch scheme = strings.ToLower(scheme); {
	case scheme == "http" || scheme == "https":
		return download(ctx, egress.PublicTransport(limits.Allow...), address, limits)
	case scheme == "data":
		return decode(rest, limits)
	case scheme == "file":
		return openURL(address, limits)
	case filepath.IsAbs(address):
		return open(address, limits)
	default:
		return nil, refused("give an http, https, data or file URL, or an absolute path")
	}
}

const (
	unknownType = "application/octet-stream"
	maxName     = 200 // bytes
)

// describe gives the file a name and a type that are safe in a header and that agree, since
// platforms go by either.
func (f *File) describe(name, contentType string) *File {
	name = strings.Map(func(r rune) rune {
		if !unicode.IsGraphic(r) || strings.ContainsRune(`";`, r) {
			return -1
		}
		return r
	}, path.Base(strings.ReplaceAll(name, `\`, "/")))
	name = strings.ToValidUTF8(name[max(0, len(name)-maxName):], "")
	f.Name = cmp.Or(strings.Trim(name, "./ "), "file")

	f.ContentType = cmp.Or(knownType(contentType), knownType(mime.TypeByExtension(path.Ext(f.Name))), f.sniff(), unknownType)
	if path.Ext(f.Name) == "" {
		f.Name += extension(f.ContentType)
	}
	return f
}

// knownType returns a type without its parameters, or nothing if it tells nothing.
func knownType(contentType string) string {
	name, _, _ := mime.ParseMediaType(contentType)
	if name == unknownType || !strings.Contains(name, "/") {
		return ""
	}
	return name
}

func (f *File) sniff() string {
	head := make([]byte, 512)
	n, _ := io.ReadFull(f.Open(), head)
	return knownType(http.DetectContentType(head[:n]))
}

// extension is the usual one for a type. The system's table lists rare ones first, such as ".jfif".
func extension(contentType string) string {
	if usual, ok := map[string]string{"text/plain": ".txt", "audio/mpeg": ".mp3", unknownType: ""}[contentType]; ok {
		return usual
	}
	known, _ := mime.ExtensionsByType(contentType)
	if own := "." + path.Base(contentType); slices.Contains(known, own) {
		return own
	}
	if len(known) == 0 {
		return ""
	}
	return known[0]
}

// decode reads what follows "data:".
func decode(rest string, limits Limits) (*File, error) {
	header, encoded, found := strings.Cut(rest, ",")
	// No encoding takes more than four characters for a byte.
	if int64(len(encoded))/4 > limits.MaxBytes {
		return nil, limits.check(int64(len(encoded)))
	}
	text, err := url.PathUnescape(encoded)
	data := []byte(text)
	if cut := len(header) - len(";base64"); err == nil && cut >= 0 && strings.EqualFold(header[cut:], ";base64") {
		header = header[:cut]
		data, err = base64.RawStdEncoding.DecodeString(strings.TrimRight(text, "=\r\n"))
	}
	if !found || err != nil {
		return nil, refused("the data URL is malformed")
	}
	if err := limits.check(int64(len(data))); err != nil {
		return nil, err
	}
	_, params, _ := mime.ParseMediaType(header)
	file := &File{Size: int64(len(data)), content: bytes.NewReader(data)}
	return file.describe(cmp.Or(params["filename"], params["name"]), header), nil
}
