package sim

import (
	"cmp"
	"encoding/base64"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"time"

	"github.com/openclawd/openclawd/sdk/sim"
)

const (
	userError      = -1
	rateLimited    = -5
	invalidRequest = -32600
	methodNotFound = -32601
	invalidParams  = -32602
	internalError  = -32603

	maxInlineBytes = 2000
	typingLasts    = 15 * time.Second
)

var (
	textStyle = regexp.MustCompile(`^(\d+):(\d+):(?:BOLD|ITALIC|STRIKETHROUGH|MONOSPACE|SPOILER)$`)
	dataURI   = regexp.MustCompile(`^data:([^;,]+/[^;,]+)(?:;filename=([^;,]+))?;base64,(.+)$`)
)

func answer(c *sim.Call, result any) sim.Reply {
	return sim.Reply{Body: sim.Object{"jsonrpc": "2.0", "id": c.Params.Get("id").Value(), "result": result}}
}

// fail refuses a call, as JSON-RPC does, with status 200.
func fail(c *sim.Call, code int, message string, results ...sim.Object) sim.Reply {
	problem := sim.Object{"code": code, "message": message, "data": nil}
	if results != nil {
		problem["data"] = sim.Object{"response": sim.Object{"results": results}}
	}
	return sim.Reply{Body: sim.Object{"jsonrpc": "2.0", "id": c.Params.Get("id").Value(), "error": problem}, Refusal: message}
}

func (s *signal) rpc(c *sim.Call) sim.Reply {
	switch {
	case c.ContentType() != "application/json":
		return sim.Reply{Status: http.StatusUnsupportedMediaType, Refusal: "the content type is not JSON"}
	case c.Malformed != nil || c.Text("jsonrpc") != "2.0" || !c.Params.Get("id").Exists():
		return fail(c, invalidRequest, "not a JSON-RPC request that can be answered")
	case c.Text("params.account") != account:
		return fail(c, invalidParams, "Specified account does not exist")
	}
	switch c.Text("method") {
	case "send":
		return s.addressed(c, s.send)
	case "sendTyping":
		return s.addressed(c, s.typing)
	case "getAttachment":
		if file, found := s.world.File(c.Text("params.id")); found {
			return answer(c, sim.Object{"data": file.Data})
		}
		return fail(c, userError, "Could not find attachment with ID")
	case "listDevices":
		return answer(c, []sim.Object{{"id": 1}})
	}
	return fail(c, methodNotFound, "Method not implemented")
}

func (s *signal) addressed(c *sim.Call, handler func(*sim.Call) sim.Reply) sim.Reply {
	chat, group := c.Text("params.recipient.0"), c.Text("params.groupId")
	if group != "" {
		chat = "group:" + group
	}
	var found bool
	if c.Place, found = s.world.Place(chat, ""); !found || c.Place.Group != (group != "") {
		return fail(c, userError, "Failed to send message", sim.Object{"type": "UNREGISTERED_FAILURE"})
	}
	return handler(c)
}

func (s *signal) typing(c *sim.Call) sim.Reply {
	lasts := typingLasts
	if c.Params.Get("params.stop").Bool() {
		lasts = 0
	}
	s.world.ShowTyping(c.Place, lasts)
	return answer(c, sim.Object{"results": []sim.Object{{"type": "SUCCESS"}}})
}

func (s *signal) send(c *sim.Call) sim.Reply {
	params, text := c.Params.Get("params"), c.Text("params.message")
	var files []sim.File
	for _, uri := range params.Get("attachments").Array() {
		file, valid := readDataURI(uri.Str)
		if !valid {
			return fail(c, internalError, "Failed to send message: no such file (AttachmentInvalidException)")
		}
		files = append(files, file)
	}
	for _, style := range params.Get("textStyle").Array() {
		if !fits(style.Str, text) {
			return fail(c, userError, "Invalid textStyle "+style.Str)
		}
	}
	switch {
	case text == "" && files == nil:
		return fail(c, userError, "Sending empty message is not allowed")
	case params.Get("quoteTimestamp").Exists() && !params.Get("quoteAuthor").Exists():
		return fail(c, userError, "Quote author parameter is missing")
	}
	if wait := c.Throttle(); wait > 0 {
		result := sim.Object{"type": "RATE_LIMIT_FAILURE", "retryAfterSeconds": sim.Seconds(wait)}
		return fail(c, rateLimited, "Failed to send message due to rate limiting", result)
	}

	m := s.world.Post(c.Place)
	original := s.world.Message(m.Chat, params.Get("quoteTimestamp").Raw)
	if original != nil && cmp.Or(original.Sender, botUUID) == params.Get("quoteAuthor").Str {
		m.ReplyTo = original.ID
	}
	shown := text
	if len(text) > maxInlineBytes {
		shown, files = text[:maxInlineBytes], append(files, sim.File{ContentType: "text/x-signal-plain", Data: []byte(text)})
	}
	m.Files = files
	m.Show(sim.Content{
		Text: shown, Payload: text, Spans: params.Get("textStyle").Raw,
		Pings: params.Get("mention.0").Exists(), Unfurls: params.Get("previewUrl").Exists(),
	})
	return answer(c, sim.Object{"timestamp": timestamp(m), "results": []sim.Object{{"type": "SUCCESS"}}})
}

// fits reports whether a style is well formed, and its range within the text's UTF-16 code units.
func fits(style, text string) bool {
	match := textStyle.FindStringSubmatch(style)
	if match == nil {
		return false
	}
	start, _ := strconv.Atoi(match[1])
	length, _ := strconv.Atoi(match[2])
	return length > 0 && start+length <= len(sim.UTF16(text))
}

// readDataURI returns false for what signal-cli would take as the path of a file.
func readDataURI(uri string) (file sim.File, valid bool) {
	match := dataURI.FindStringSubmatch(uri)
	if match == nil {
		return file, false
	}
	name, nameErr := url.QueryUnescape(match[2])
	data, dataErr := base64.StdEncoding.DecodeString(match[3])
	return sim.File{Name: name, ContentType: match[1], Data: data}, nameErr == nil && dataErr == nil
}
