package sim

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"net/url"
	"time"

	"github.com/tidwall/gjson"
)

// maxBody bounds what a simulator reads of one request or socket message.
const maxBody = 64 << 20

// Object is a JSON object.
type Object = map[string]any

// Call is one HTTP request from the bot.
type Call struct {
	Request *http.Request
	Body    []byte
	// Params is a JSON body, or else an object of the strings in the query and the form.
	Params gjson.Result
	Files  map[string]File // of a multipart form, by field
	// Malformed is why the body is not what its Content-Type says.
	Malformed error
	// Header holds the response's headers.
	Header http.Header
	// Place is for the handler to set, as soon as it knows where the call acts.
	Place Place

	world   *World
	name    string
	excused bool
}

// Reply answers a call.
type Reply struct {
	Status int // 0 means 200
	Body   any // bytes as they are, and anything else but nil as JSON
	// Refusal is why the platform did not do what was asked. It counts as earned, unless a fault
	// caused it or the call was excused.
	Refusal string
}

// Handle serves the calls that match a pattern of [http.ServeMux], and logs them under a name.
func (w *World) Handle(pattern, name string, handler func(*Call) Reply) {
	w.mux.HandleFunc(pattern, func(out http.ResponseWriter, r *http.Request) {
		if reply, ok := w.run(name, out, r, handler); ok {
			reply.write(out)
		}
	})
}

// run gives a call to its handler. It returns a reply whose body is bytes, or has answered itself.
func (w *World) run(name string, out http.ResponseWriter, r *http.Request, handler func(*Call) Reply) (Reply, bool) {
	body, err := io.ReadAll(http.MaxBytesReader(out, r.Body, maxBody))
	if err != nil {
		http.Error(out, err.Error(), http.StatusRequestEntityTooLarge)
		return Reply{}, false
	}
	c := &Call{Request: r, Body: body, Header: out.Header(), world: w, name: name}
	c.Malformed = c.parse()

	w.mu.Lock()
	defer w.mu.Unlock()
	reply := handler(c)
	w.Log(Record{Name: name, Chat: c.Place.Chat, Refusal: reply.Refusal, Earned: reply.Refusal != "" && !c.excused})
	if _, raw := reply.Body.([]byte); !raw && reply.Body != nil {
		c.Header.Set("Content-Type", "application/json")
		reply.Body = JSON(reply.Body)
	}
	return reply, true
}

func (r Reply) write(out http.ResponseWriter) {
	out.WriteHeader(cmp.Or(r.Status, http.StatusOK))
	body, _ := r.Body.([]byte)
	_, _ = out.Write(body) // the bot may have gone
}

// JSON encodes a value. It panics on one that has no JSON form, which is a bug in the simulator.
func JSON(value any) []byte {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return data
}

// ContentType is the media type of the call's body.
func (c *Call) ContentType() string {
	kind, _, _ := mime.ParseMediaType(c.Request.Header.Get("Content-Type"))
	return kind
}

func (c *Call) parse() (err error) {
	fields := c.Request.URL.Query()
	switch c.ContentType() {
	case "application/json":
		if c.Params = gjson.ParseBytes(c.Body); !json.Valid(c.Body) {
			return errors.New("the body is not valid JSON")
		}
		return nil
	case "application/x-www-form-urlencoded":
		fields, err = url.ParseQuery(c.Request.URL.RawQuery + "&" + string(c.Body))
	case "multipart/form-data":
		err = c.parseMultipart(fields)
	}
	params := Object{}
	for name := range fields {
		params[name] = fields.Get(name)
	}
	c.Params = gjson.ParseBytes(JSON(params))
	return err
}

func (c *Call) parseMultipart(fields url.Values) error {
	_, params, _ := mime.ParseMediaType(c.Request.Header.Get("Content-Type"))
	form := multipart.NewReader(bytes.NewReader(c.Body), params["boundary"])
	c.Files = map[string]File{}
	for {
		part, err := form.NextPart()
		if err == io.EOF { //nolint:errorlint // a wrapped EOF means that the form was cut short
			return nil
		}
		if err != nil {
			return err
		}
		data, err := io.ReadAll(part)
		if err != nil {
			return err
		}
		if part.FileName() == "" {
			fields.Set(part.FormName(), string(data))
		} else {
			c.Files[part.FormName()] = File{Name: part.FileName(), ContentType: part.Header.Get("Content-Type"), Data: data}
		}
	}
}

// Text returns a parameter as text.
func (c *Call) Text(path string) string { return c.Params.Get(path).String() }

// Value returns a parameter that holds an object or array, which a form carries as a string of JSON.
func (c *Call) Value(path string) gjson.Result { return gjson.Parse(c.Text(path)) }

// Excuse says that a refusal of this call is not the bot's fault.
func (c *Call) Excuse() { c.excused = true }

// Message finds a message in the call's chat. Naming one that has been deleted is excused.
func (c *Call) Message(id string) *Message {
	if m := c.world.byID[id]; m != nil && m.Deleted {
		c.Excuse()
	}
	return c.world.Message(c.Place.Chat, id)
}

// Wait holds a long poll until ready is true or the time is up. Other calls run meanwhile.
func (c *Call) Wait(timeout time.Duration, ready func() bool) {
	w := c.world
	w.wake() // this call may have displaced another
	timer := time.NewTimer(timeout)
	defer timer.Stop()
	for waiting := true; waiting && !ready(); {
		changed := w.changed
		w.mu.Unlock()
		select {
		case <-changed:
		case <-timer.C:
			waiting = false
		case <-c.Request.Context().Done():
			waiting = false
		}
		w.mu.Lock()
	}
}
