package doctor

import (
	"context"
	"fmt"
	"net/url"
	"strings"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/openclawd/openclawd/host/config"
	"github.com/openclawd/openclawd/host/redact"
	"github.com/openclawd/openclawd/host/store"
)

// KindStore is the kind of finding about an external store.
const KindStore config.Kind = "store"

// examineStore adds what can be seen of an external store from a client's side.
func (r *Report) examineStore(ctx context.Context, cfg config.Store) {
	if cfg.URL == "" {
		return
	}
	secrets := redact.New(credentialsIn(cfg.URL)...)
	say := func(severity Severity, message, fix string) {
		r.add(severity, config.Problem{Kind: KindStore, Place: config.Place{Key: "store.url"}, Message: secrets.String(message), Fix: fix})
	}
	survey, err := store.Examine(ctx, cfg)
	if err != nil {
		say(Error, err.Error(), "")
		return
	}
	say(OK, fmt.Sprintf("NATS %s answers, with JetStream and a max_payload that is enough", survey.Version), "")
	if survey.Cluster == "" {
		say(Warning, "the server is in no cluster, so there is one copy of everything", "run three servers as a cluster")
	}
	if !survey.TLS {
		say(Warning, "the connection is not encrypted, and it carries messages and API tokens", "use a tls:// URL")
	}
	for _, stream := range survey.Streams {
		if current := currentCopies(stream); current < survey.Replicas {
			say(Warning, fmt.Sprintf("the stream %s has %d up-to-date copies of %d", stream.Config.Name, current, survey.Replicas),
				"see that all of the cluster's servers are running")
		}
	}
	say(Note, "a client cannot see sync_interval, and without it a power cut can lose what was acknowledged",
		"check that each server's jetstream block has sync_interval: always")
}

func currentCopies(stream *jetstream.StreamInfo) int {
	current := 1 // the leader's
	if stream.Cluster != nil {
		for _, replica := range stream.Cluster.Replicas {
			if replica.Current && !replica.Offline {
				current++
			}
		}
	}
	return current
}

// credentialsIn returns those of a list of servers that an error must not repeat.
func credentialsIn(servers string) (secrets []string) {
	for server := range strings.SplitSeq(servers, ",") {
		server = strings.TrimSpace(server)
		if parsed, err := url.Parse(server); server != "" && (err != nil || parsed.User != nil) {
			secrets = append(secrets, server)
		}
	}
	return secrets
}
