package egress

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"io"
	"mime/multipart"
	"net/textproto"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/openclawd/openclawd/abi"
)

const jsonType = "application/json"

// body is a request's content: bytes in memory, and at most one file that is streamed into them.
type body struct {
	data   []byte
	file   *File
	fileAt int  // where in data the file goes
	base64 bool // the file is encoded on its way
}

func bodyOf(data []byte) *body { return &body{data: data} }

func (b *body) Write(p []byte) (int, error) {
	b.data = append(b.data, p...)
	return len(p), nil
}

func (b *body) addParts(parts []*abi.Part, scope *Scope) error {
	for _, part := range parts {
		var err error
		switch part.Slot {
		case abi.Part_SLOT_LITERAL:
			if part.Encoding == abi.Part_ENCODING_RAW {
				b.data = append(b.data, part.Literal...)
			} else {
				err = b.addText(string(part.Literal), part.Encoding)
			}
		case abi.Part_SLOT_TEXT:
			err = b.addText(scope.Text, part.Encoding)
		case abi.Part_SLOT_PLAIN:
			err = b.addText(scope.Plain, part.Encoding)
		case abi.Part_SLOT_SPANS:
			err = b.addText(scope.Spans, part.Encoding)
		case abi.Part_SLOT_FILE:
			err = b.addFile(scope.File, part.Encoding)
		default:
			err = denied("the body has the unknown slot %d", part.Slot)
		}
		if err != nil {
			return err
		}
		if len(b.data) > maxBodyBytes {
			return denied("the body is larger than %d bytes", maxBodyBytes)
		}
	}
	return nil
}

func (b *body) addText(text string, encoding abi.Part_Encoding) error {
	switch encoding {
	case abi.Part_ENCODING_RAW:
		b.data = append(b.data, text...)
	case abi.Part_ENCODING_JSON:
		b.addJSON(text)
	case abi.Part_ENCODING_NESTED_JSON:
		var inner body
		inner.addJSON(text)
		b.addJSON(string(inner.data))
	case abi.Part_ENCODING_FORM:
		b.data = append(b.data, url.QueryEscape(text)...)
	case abi.Part_ENCODING_BASE64:
		b.data = base64.StdEncoding.AppendEncode(b.data, []byte(text))
	default:
		return denied("the body has the unknown encoding %d", encoding)
	}
	return nil
}

// addJSON adds text as the inside of a JSON string.
func (b *body) addJSON(text string) {
	start := len(b.data)
	encoder := json.NewEncoder(b)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // a string always encodes, and Write never fails
	b.data = append(b.data[:start], b.data[start+len(`"`):len(b.data)-len("\"\n")]...)
}

func (b *body) addFile(file *File, encoding abi.Part_Encoding) error {
	switch {
	case file == nil:
		return denied("the body has a file slot, and the operation has no file")
	case b.file != nil:
		return denied("the body has the file twice")
	case encoding != abi.Part_ENCODING_RAW && encoding != abi.Part_ENCODING_BASE64:
		return denied("a file is sent raw or in base64")
	}
	b.file, b.fileAt, b.base64 = file, len(b.data), encoding == abi.Part_ENCODING_BASE64
	return nil
}

var fieldNameEscaper = strings.NewReplacer(`"`, "%22", `\`, "%5C", "\r", "%0D", "\n", "%0A")

// addForm adds a multipart form, and returns its content type.
func (b *body) addForm(fields []*abi.FormField, scope *Scope) (string, error) {
	form := multipart.NewWriter(b)
	for _, field := range fields {
		header := textproto.MIMEHeader{}
		if field.FileName != "" {
			header.Set("Content-Disposition", multipart.FileContentDisposition(field.Name, field.FileName))
		} else {
			header.Set("Content-Disposition", `form-data; name="`+fieldNameEscaper.Replace(field.Name)+`"`)
		}
		if !httpguts.ValidHeaderFieldValue(field.ContentType) {
			return "", denied("the form field %q has a malformed content type", field.Name)
		}
		if field.ContentType != "" {
			header.Set("Content-Type", field.ContentType)
		}
		// A part's own writer only passes bytes on, so its value can go straight to b.
		if _, err := form.CreatePart(header); err != nil {
			return "", err
		}
		if err := b.addParts(field.Value, scope); err != nil {
			return "", err
		}
	}
	return form.FormDataContentType(), form.Close()
}

// outline is the body with a mark in the file's place. The mark is valid JSON only as plain text
// inside a string, which is the only place where base64 cannot change the structure.
func (b *body) outline() []byte {
	if b.file == nil {
		return b.data
	}
	return slices.Concat(b.data[:b.fileAt], []byte("<file>"), b.data[b.fileAt:])
}

func (b *body) length() int64 {
	switch {
	case b.file == nil:
		return int64(len(b.data))
	case b.base64:
		return int64(len(b.data)) + (b.file.Size+2)/3*4
	default:
		return int64(len(b.data)) + b.file.Size
	}
}

// open returns the body from its start.
func (b *body) open() (io.ReadCloser, error) {
	if b.file == nil {
		return io.NopCloser(bytes.NewReader(b.data)), nil
	}
	file := b.file.Open()
	if b.base64 {
		file = &base64Reader{source: file, block: make([]byte, 3*8<<10)}
	}
	return io.NopCloser(io.MultiReader(bytes.NewReader(b.data[:b.fileAt]), file, bytes.NewReader(b.data[b.fileAt:]))), nil
}

// base64Reader encodes its source a block at a time.
type base64Reader struct {
	source  io.Reader
	block   []byte // a multiple of 3 long, so that only the last is padded
	encoded bytes.Buffer
}

func (r *base64Reader) Read(p []byte) (int, error) {
	if r.encoded.Len() == 0 {
		n, err := io.ReadFull(r.source, r.block)
		if n == 0 {
			return 0, err
		}
		r.encoded.Reset()
		r.encoded.Write(base64.StdEncoding.AppendEncode(r.encoded.AvailableBuffer(), r.block[:n]))
	}
	return r.encoded.Read(p)
}
