package store

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/openclawd/openclawd/host/config"
)

const (
	// clusterReplicas is how many copies of everything a NATS cluster keeps.
	clusterReplicas = 3
	// writerHeader tells a fenced journal's commits from equal ones of another daemon.
	writerHeader = "Writer"
	// setUpPatience outlasts an election.
	setUpPatience = 20 * time.Second
)

// Access returns what is needed, besides the URL, to reach an external store.
func Access(cfg config.Store) (options []nats.Option) {
	if cfg.URL == "" {
		return nil
	}
	// A server that has gone silent must be left for another well before a node gives up its accounts.
	options = append(options, nats.PingInterval(2*time.Second), nats.ReconnectWait(250*time.Millisecond))
	// A write that was buffered through an outage could land on a later owner's.
	options = append(options, nats.ReconnectBufSize(-1))
	if cfg.Credentials != "" {
		options = append(options, nats.UserCredentials(cfg.Credentials))
	}
	if cfg.CA != "" {
		options = append(options, nats.RootCAs(cfg.CA))
	}
	if cfg.Cert != "" || cfg.Key != "" {
		options = append(options, nats.ClientCert(cfg.Cert, cfg.Key))
	}
	return options
}

func (s *Store) replicas() int {
	if s.conn.ConnectedClusterName() == "" {
		return 1
	}
	return clusterReplicas
}

// patiently repeats a step of setting up while a cluster's streams may only be slow to appear, as
// when another daemon is making them or their leaders are being elected.
func (s *Store) patiently(ctx context.Context, step func(context.Context) error) error {
	passing := []error{
		jetstream.ErrStreamNotFound, jetstream.ErrBucketNotFound, jetstream.ErrNoStreamResponse, nats.ErrNoResponders, context.DeadlineExceeded,
	}
	for deadline := time.Now().Add(setUpPatience); ; time.Sleep(250 * time.Millisecond) {
		err := step(ctx)
		refusal, refused := errors.AsType[*jetstream.APIError](err)
		passes := refused && refusal.Code == http.StatusServiceUnavailable ||
			slices.ContainsFunc(passing, func(kind error) bool { return errors.Is(err, kind) })
		if !passes || s.replicas() == 1 || ctx.Err() != nil || time.Now().After(deadline) {
			return err
		}
	}
}

// stream makes a stream or brings it up to date. In a cluster any replica may answer a direct
// read, however far behind it is, so there all reads go to the leader.
func (s *Store) stream(ctx context.Context, cfg jetstream.StreamConfig) (jetstream.Stream, error) {
	if s.embedded != nil {
		return s.js.CreateOrUpdateStream(ctx, cfg)
	}
	cfg.AllowDirect, cfg.Replicas = false, s.replicas()
	stream, err := s.js.Stream(ctx, cfg.Name)
	switch {
	case errors.Is(err, jetstream.ErrStreamNotFound):
		stream, err = s.js.CreateStream(ctx, cfg)
	case err == nil && (stream.CachedInfo().Config.AllowDirect || stream.CachedInfo().Config.Replicas < cfg.Replicas):
		stream, err = s.js.UpdateStream(ctx, cfg)
	}
	if err != nil {
		return nil, fmt.Errorf("the stream %s, with %d replicas: %w", cfg.Name, cfg.Replicas, err)
	}
	return stream, nil
}

// keyValue and objectStore lay out their streams as NATS specifies, since its client would always allow direct reads.
func (s *Store) keyValue(ctx context.Context, name string, lifetime time.Duration) (jetstream.KeyValue, error) {
	_, err := s.stream(ctx, jetstream.StreamConfig{
		Name: "KV_" + name, Subjects: []string{"$KV." + name + ".>"}, MaxAge: lifetime, MaxMsgsPerSubject: 1,
		Discard: jetstream.DiscardNew, AllowRollup: true, DenyDelete: true, AllowDirect: true,
	})
	if err != nil {
		return nil, err
	}
	return s.js.KeyValue(ctx, name)
}

func (s *Store) objectStore(ctx context.Context, name string, lifetime time.Duration) (jetstream.ObjectStore, error) {
	_, err := s.stream(ctx, jetstream.StreamConfig{
		Name: "OBJ_" + name, Subjects: []string{"$O." + name + ".C.>", "$O." + name + ".M.>"}, MaxAge: lifetime,
		Discard: jetstream.DiscardNew, AllowRollup: true, AllowDirect: true,
	})
	if err != nil {
		return nil, err
	}
	return s.js.ObjectStore(ctx, name)
}

// Shared returns the connection and the bucket through which the daemons of an external store
// share its work. An embedded store has neither.
func (s *Store) Shared(ctx context.Context) (*nats.Conn, jetstream.KeyValue, error) {
	if s.embedded != nil {
		return nil, nil, nil
	}
	var kv jetstream.KeyValue
	err := s.patiently(ctx, func(ctx context.Context) (err error) {
		kv, err = s.keyValue(ctx, "openclawd_cluster", 0)
		return err
	})
	return s.conn, kv, err
}

// SharedToken returns the API token of an external store's daemons: the first that was proposed.
func (s *Store) SharedToken(ctx context.Context, proposed string) (string, error) {
	token, err := s.State.Ensure(ctx, Key{tokenEntry}, []byte(proposed))
	return string(token), err
}

// HomeKey is where Receipts holds the id of a turn's account, by which any daemon of a cluster finds it.
func HomeKey(tenant, turn string) Key { return Key{tenant, "home", turn} }

// Fence stores a commit, after which no daemon that opened the journal earlier can. It must be the
// first use of the journal, and fails if one has written since this was opened.
func (j *Journal) Fence(ctx context.Context) error {
	j.writer = rand.Text()
	return j.Finish(j.writer).Wait(ctx)
}

// Survey is what can be seen of an external store without changing it.
type Survey struct {
	Version  string
	Cluster  string // empty for a single server
	TLS      bool
	Replicas int // that a daemon would ask for
	Streams  []*jetstream.StreamInfo
}

// Examine surveys an external store. It fails where a daemon could not use the server.
func Examine(ctx context.Context, cfg config.Store) (*Survey, error) {
	s := &Store{}
	defer s.Close()
	if err := s.connect(cfg.URL, Access(cfg)...); err != nil {
		return nil, err
	}
	_, withoutTLS := s.conn.TLSConnectionState()
	streams, err := s.ownStreams(ctx)
	return &Survey{s.conn.ConnectedServerVersion(), s.conn.ConnectedClusterName(), withoutTLS == nil, s.replicas(), streams}, err
}

func (s *Store) ownStreams(ctx context.Context) (own []*jetstream.StreamInfo, err error) {
	if _, err := s.js.AccountInfo(ctx); err != nil {
		return nil, fmt.Errorf("JetStream does not answer: %w", err)
	}
	streams := s.js.ListStreams(ctx)
	for stream := range streams.Info() {
		if strings.Contains(stream.Config.Name, "openclawd_") {
			own = append(own, stream)
		}
	}
	return own, streams.Err()
}
