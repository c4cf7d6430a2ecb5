package sim

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// Simulator serves a platform's API and the control API.
type Simulator struct{ world *World }

// New makes a simulator. The function registers the platform's handlers with the world.
func New(platform func(*World) Platform) *Simulator {
	w := &World{
		changed:  make(chan struct{}),
		mux:      http.NewServeMux(),
		options:  Options{Speed: 1},
		threads:  map[threadKey]Place{},
		byID:     map[string]*Message{},
		typing:   map[Place]time.Time{},
		files:    map[string]File{},
		expected: map[string]bool{},
		faults:   faults{paused: map[pause]time.Time{}},
		meters:   map[Limit]*meter{},
	}
	w.platform = platform(w)
	w.Handle("/", "unknown", func(c *Call) Reply {
		return Reply{Status: http.StatusNotFound, Refusal: "the platform has no such " + c.Request.Method + " call"}
	})

	control(w, "GET /_sim/profile", func(struct{}) (Profile, error) { return w.platform.Profile(), nil })
	control(w, "GET /_sim/state", func(struct{}) (State, error) { return w.state(), nil })
	control(w, "POST /_sim/open", w.open)
	control(w, "POST /_sim/write", w.write)
	command(w, "POST /_sim/options", w.configure)
	command(w, "POST /_sim/press", w.press)
	command(w, "POST /_sim/stop", w.stop)
	command(w, "POST /_sim/redeliver", w.redeliver)
	command(w, "POST /_sim/fault", w.inject)
	return &Simulator{w}
}

// Start serves on a free loopback port until the context ends. Call it once.
func (s *Simulator) Start(ctx context.Context) (*Client, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	s.world.url = "http://" + listener.Addr().String()
	server := &http.Server{Handler: s.world.mux, BaseContext: func(net.Listener) context.Context { return ctx }}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	go server.Serve(listener) //nolint:errcheck // it only ever returns that it was closed
	go s.world.deliverWebhooks(ctx)
	return &Client{URL: s.world.url}, nil
}

// Main runs a simulator as a process: it prints its URL and serves until it is told to end.
func Main(s *Simulator) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	client, err := s.Start(ctx)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	fmt.Println(client.URL)
	<-ctx.Done()
	stop()
}

// control serves one route of the control API.
func control[In, Out any](w *World, pattern string, do func(In) (Out, error)) {
	answer := func(body io.Reader) ([]byte, error) {
		var in In
		decoder := json.NewDecoder(body)
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(&in); err != nil && !errors.Is(err, io.EOF) {
			return nil, err
		}
		w.mu.Lock()
		defer w.mu.Unlock()
		defer w.wake()
		out, err := do(in)
		return JSON(out), err
	}
	w.mux.HandleFunc(pattern, func(out http.ResponseWriter, r *http.Request) {
		switch body, err := answer(http.MaxBytesReader(out, r.Body, maxBody)); {
		case errors.Is(err, ErrUnsupported):
			http.Error(out, err.Error(), http.StatusNotImplemented)
		case err != nil:
			http.Error(out, err.Error(), http.StatusBadRequest)
		default:
			out.Header().Set("Content-Type", "application/json")
			Reply{Body: body}.write(out)
		}
	})
}

// command serves a route of the control API that has nothing to return.
func command[In any](w *World, pattern string, do func(In) error) {
	control(w, pattern, func(in In) (struct{}, error) { return struct{}{}, do(in) })
}
