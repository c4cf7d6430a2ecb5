package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"mime"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/tidwall/gjson"

	"github.com/openclawd/openclawd/host/config"
	"github.com/openclawd/openclawd/host/turn"
)

// protocol describes one way of talking to an agent over HTTP.
type protocol struct {
	// path follows baseUrl, and the list of models is beside it. Without one baseUrl is the endpoint.
	path string
	// version is added to a baseUrl that does not end in it.
	version string
	// header sets the protocol's own headers. Without it the key is a bearer token.
	header func(h http.Header, apiKey string)
	start  func(cfg *config.Agent, req Request, out *batch) dialogue
}

// dialogue is one reply in one protocol. It does no I/O.
type dialogue interface {
	// request returns the body to post.
	request() object
	// event takes an event of the stream, and must copy any string that it keeps.
	// It returns errEnd for the last.
	event(gjson.Result) error
	// outcome says, once the stream is over, whether the answer is complete.
	// marked is whether it ended with errEnd rather than by just closing.
	outcome(marked bool) error
}

// unstreamed is a dialogue whose servers may ignore the request to stream.
type unstreamed interface {
	document(gjson.Result) error
}

// repetitive is a dialogue that can take some events without parsing them.
type repetitive interface {
	takeRepeat(data string) bool
}

// resumable is a dialogue whose response can end by asking for approvals. Once they are answered,
// its next request carries the answers.
type resumable interface {
	approvals() []approval
}

// remote is an agent behind HTTP.
type remote struct {
	reporter
	protocol
	cfg       *config.Agent
	log       *slog.Logger
	transport *http.Transport
	endpoint  *url.URL
	models    *url.URL // nil if the protocol has no list
	headers   http.Header
	// resolved is cfg with the model that the server turned out to need.
	resolved atomic.Pointer[config.Agent]
}

func newRemote(cfg *config.Agent, opts Options, proto protocol) (Agent, error) {
	base, err := url.Parse(cfg.BaseURL)
	if err != nil || base.Host == "" || (base.Scheme != "http" && base.Scheme != "https") {
		return nil, fmt.Errorf("agent %s: baseUrl must be an http or https URL", cfg.Name)
	}
	r := &remote{reporter: newReporter(cfg), protocol: proto, cfg: cfg, log: opts.Logger, transport: sharedTransport, endpoint: base}
	if opts.Guard != nil {
		r.transport = newTransport(opts.Guard)
	}
	if proto.path != "" {
		root := strings.TrimSuffix(strings.TrimRight(base.Path, "/"), proto.path)
		base.Path = cmp.Or(strings.TrimSuffix(root, proto.version)+proto.version, "/")
		r.endpoint, r.models = base.JoinPath(proto.path), base.JoinPath("models")
	}

	r.headers = http.Header{"Content-Type": {"application/json"}, "Accept": {"text/event-stream"}, "User-Agent": {"openclawd"}}
	if password, ok := base.User.Password(); ok {
		(&http.Request{Header: r.headers}).SetBasicAuth(base.User.Username(), password)
	}
	if proto.header != nil {
		proto.header(r.headers, cfg.APIKey)
	} else if cfg.APIKey != "" {
		r.headers.Set("Authorization", "Bearer "+cfg.APIKey)
	}
	for name, value := range cfg.Headers {
		r.headers.Set(name, value)
	}
	return r, nil
}

func (r *remote) Reply(ctx context.Context, req Request, emit func([]turn.Event)) error {
	watched, dog := watch(ctx, r.cfg)
	defer dog.stop()

	cfg := cmp.Or(r.resolved.Load(), r.cfg)
	err := r.converse(watched, cfg, req, emit, dog)
	if cfg.Model == "" && r.models != nil && wantsModel(err) {
		if cfg, err = r.resolveModel(watched); err == nil {
			err = r.converse(watched, cfg, req, emit, dog)
		}
	}
	return r.report(ctx, causeOr(watched, err))
}

// converse posts the request, and again after each round of approvals.
func (r *remote) converse(ctx context.Context, cfg *config.Agent, req Request, emit func([]turn.Event), dog *watchdog) error {
	out := &batch{emit: emit}
	talk := r.start(cfg, req, out)
	for {
		err := r.roundTrip(ctx, talk, out, dog, req.Demand)
		paused, ok := talk.(resumable)
		if err != nil || !ok {
			return err
		}
		approvals := paused.approvals()
		if len(approvals) == 0 {
			return nil
		}
		for _, pending := range approvals {
			granted, err := req.askPerson(ctx, dog, pending.text, out.send)
			if err != nil {
				return err
			}
			pending.answer(granted)
		}
	}
}

// roundTrip posts one request and emits its response.
func (r *remote) roundTrip(ctx context.Context, talk dialogue, out *batch, dog *watchdog, demand *Demand) error {
	defer out.flush()
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	resp, err := r.post(ctx, talk.request())
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	dog.alive()

	body := openBody(resp, out, dog, demand)
	err = decode(body, resp.Header.Get("Content-Type"), talk)
	body.close()
	marked := errors.Is(err, errEnd)
	if err != nil && !marked {
		return err
	}
	if marked {
		// The connection can be used again only if its body has been read to the end.
		patience := time.AfterFunc(200*time.Millisecond, hangUp)
		defer patience.Stop()
		_, _ = io.Copy(io.Discard, resp.Body)
	}
	return talk.outcome(marked)
}

func decode(body io.Reader, contentType string, talk dialogue) error {
	mediaType, _, _ := mime.ParseMediaType(contentType)
	whole, ok := talk.(unstreamed)
	switch {
	case mediaType == "application/json" && ok:
		document, err := readDocument(body)
		if err != nil {
			return err
		}
		return whole.document(document)
	case mediaType == "application/json" || mediaType == "text/html":
		return fmt.Errorf("the response is %s and not an event stream; check protocol and baseUrl", mediaType)
	default:
		return readEvents(body, talk)
	}
}

func (r *remote) Close() error {
	if r.transport != sharedTransport {
		r.transport.CloseIdleConnections()
	}
	return nil
}
