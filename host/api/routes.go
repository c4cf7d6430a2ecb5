package api

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"
	"reflect"
	"strconv"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/openclawd/openclawd/host"
)

// routes are those that need a token. Their description is generated from the handlers' types.
func (s *server) routes() http.Handler {
	mux := http.NewServeMux()
	api := humago.New(mux, description())
	schemas := api.OpenAPI().Components.Schemas
	content := func(mediaType string, of reflect.Type) map[string]*huma.MediaType {
		return map[string]*huma.MediaType{mediaType: {Schema: schemas.Schema(of, true, "")}}
	}
	text, event := reflect.TypeFor[string](), reflect.TypeFor[Event]()

	route(api, op("POST /v1/turns", "startTurn", "Start a turn").creates(), startTurn)
	route(api, op("POST /v1/turns/{id}/events", "pushEvents", "Add events to a turn, one a line").
		gives(content("application/json", reflect.TypeFor[Stored]())), s.pushEvents)
	// Described afterwards, because huma would read a body that it knew of to its end.
	api.OpenAPI().Paths["/v1/turns/{id}/events"].Post.RequestBody = &huma.RequestBody{Content: content("application/x-ndjson", event)}
	route(api, op("GET /v1/turns/{id}", "getTurn", "Read a turn's receipt"), getTurn)
	route(api, op("DELETE /v1/turns/{id}", "stopTurn", "Stop a turn"), stopTurn)
	route(api, op("POST /v1/turns/{id}/retry", "retryTurn", "Deliver a failed turn again"), retryTurn)
	route(api, op("POST /v1/turns/{id}/approvals/{approval}", "decideTurn", "Answer a turn's approval"), decideTurn)
	route(api, op("GET /v1/turns", "listTurns", "List turns, the newest first"), listTurns)
	route(api, op("POST /v1/turns/prune", "pruneTurns", "Forget failed turns"), pruneTurns)

	route(api, op("GET /v1/inbox", "followInbox", "Follow the inbox").
		gives(content(eventStream, reflect.TypeFor[host.InboxItem]())), s.followInbox)
	route(api, op("GET /v1/inbox/{id}/attachments/{index}", "download", "Download a message's attachment").
		gives(map[string]*huma.MediaType{"*/*": {}}), download)

	route(api, op("POST /v1/chat.send", "chatSend", "Ask an agent, outside any channel").creates(), s.chatSend)
	route(api, op("GET /v1/runs/{id}/events", "followRun", "Follow a run from its start").
		gives(content(eventStream, event)), s.followRun)
	route(api, op("DELETE /v1/runs/{id}", "stopRun", "Stop a run"), s.stopRun)
	route(api, op("POST /v1/runs/{id}/approvals/{approval}", "decideRun", "Answer a run's approval"), s.decideRun)

	route(api, op("GET /v1/accounts", "listAccounts", "List accounts and their health"), listAccounts)
	route(api, op("GET /v1/pairings", "listPairings", "List pending codes and approved senders"), listPairings)
	route(api, op("POST /v1/pairings", "approvePairing", "Approve a code"), approvePairing)
	route(api, op("DELETE /v1/pairings", "revokePairing", "Take away a sender's access"), revokePairing)
	route(api, op("GET /v1/backup", "backup", "Download a backup of all tenants' state, as the default tenant").
		gives(map[string]*huma.MediaType{backupType: {}}), s.backup)
	route(api, op("GET /metrics", "metrics", "Prometheus metrics").gives(content("text/plain", text)), s.metrics)
	s.controlRoutes(api)
	s.tenantRoutes(api)

	for _, o := range []operation{op("GET /healthz", "healthz", "The daemon runs"), op("GET /readyz", "readyz", "It takes new work")} {
		o.Security = []map[string][]string{{}}
		api.OpenAPI().AddOperation(o.gives(content("application/json", reflect.TypeFor[map[string]string]())).Operation)
	}
	mux.HandleFunc("GET /openapi.json", func(w http.ResponseWriter, _ *http.Request) {
		writeJSON(w, http.StatusOK, "application/json", api.OpenAPI())
	})
	return withProblems(mux)
}

func description() huma.Config {
	format := huma.DefaultJSONFormat
	format.Unmarshal = func(data []byte, into any) error {
		if err := checkCharacters(string(data)); err != nil {
			return err
		}
		return json.Unmarshal(bytes.TrimPrefix(data, []byte(byteOrderMark)), into)
	}
	return huma.Config{
		Formats: map[string]huma.Format{"application/json": format, "json": format},
		OpenAPI: &huma.OpenAPI{
			Info:       &huma.Info{Title: "openclawd", Version: "1"},
			Components: &huma.Components{SecuritySchemes: map[string]*huma.SecurityScheme{"token": {Type: "http", Scheme: "bearer"}}},
			Security:   []map[string][]string{{"token": {}}},
		},
		RejectUnknownQueryParameters: true,
	}
}

type operation struct{ *huma.Operation }

func op(pattern, id, summary string) operation {
	method, path, _ := strings.Cut(pattern, " ")
	return operation{&huma.Operation{
		Method: method, Path: path, OperationID: id, Summary: summary, MaxBodyBytes: maxBodyBytes, BodyReadTimeout: bodyTimeout,
	}}
}

func (o operation) creates() operation {
	o.DefaultStatus = http.StatusCreated
	return o
}

// gives describes a response that a handler streams, which its types cannot.
func (o operation) gives(content map[string]*huma.MediaType) operation {
	o.Responses = map[string]*huma.Response{strconv.Itoa(http.StatusOK): {Description: "OK", Content: content}}
	return o
}

func route[In, Out any](api huma.API, o operation, handle func(context.Context, *host.Tenant, *In) (*Out, error)) {
	huma.Register(api, *o.Operation, func(ctx context.Context, in *In) (*Out, error) {
		out, err := handle(ctx, callerOf(ctx).Tenant, in)
		if err != nil {
			return nil, problemOf(err)
		}
		return out, nil
	})
}

// result is a response with a JSON body.
type result[T any] struct{ Body T }

// none is a request without parameters, or a response without a body.
type none = struct{}

// handOver leaves the response to a plain handler.
func handOver(handle http.HandlerFunc) *huma.StreamResponse {
	return &huma.StreamResponse{Body: func(ctx huma.Context) {
		r, w := humago.Unwrap(ctx)
		handle(w, r)
	}}
}
