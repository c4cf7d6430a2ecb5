package api

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/openclawd/openclawd/host"
	"github.com/openclawd/openclawd/host/cluster"
	"github.com/openclawd/openclawd/host/config"
)

// router stands before the handlers of a cluster's node, which see only the accounts that it runs.
// It sends a request about an account to its node, and puts lists together from all nodes.
type router struct {
	node  *cluster.Node
	local http.HandlerFunc
}

// routed returns local as it is, unless the daemon is in a cluster.
func (s *server) routed(local http.HandlerFunc) http.HandlerFunc {
	if s.Host.Cluster == nil {
		return local
	}
	c := router{s.Host.Cluster, local}
	mux := http.NewServeMux()
	mux.HandleFunc("/", local)
	mux.HandleFunc("POST /v1/turns", c.toOwner(accountOfNewTurn))
	mux.HandleFunc("POST /v1/turns/prune", local)
	for _, pattern := range []string{"/v1/turns/{id}", "/v1/turns/{id}/{action}", "/v1/turns/{id}/approvals/{approval}"} {
		mux.HandleFunc(pattern, c.toOwner(func(r *http.Request, t *host.Tenant) (string, error) {
			return t.TurnAccount(r.Context(), r.PathValue("id"))
		}))
	}
	mux.HandleFunc("GET /v1/inbox/{id}/attachments/{index}", c.toOwner(func(r *http.Request, t *host.Tenant) (string, error) {
		return t.InboxAccount(r.Context(), r.PathValue("id"))
	}))
	mux.HandleFunc("DELETE /v1/pairings", c.toOwner(func(r *http.Request, t *host.Tenant) (string, error) {
		return t.AccountID(config.AccountID(r.URL.Query().Get("channel"), r.URL.Query().Get("account")))
	}))
	// Runs are in memory, so all of a tenant's are on one node, as if they were of an account without a name.
	for _, pattern := range []string{"POST /v1/chat.send", "/v1/runs/"} {
		mux.HandleFunc(pattern, c.toOwner(func(*http.Request, *host.Tenant) (string, error) { return "", nil }))
	}
	mux.HandleFunc("GET /v1/accounts", c.toAll(mergeAccounts))
	mux.HandleFunc("GET /v1/pairings", c.toAll(mergePairings))
	mux.HandleFunc("POST /v1/pairings", c.toAll(nil))
	mux.HandleFunc("GET /v1/turns", c.toAll(mergeTurns))
	return mux.ServeHTTP
}

func refuseMoving(w http.ResponseWriter, r *http.Request) {
	problemOf(cluster.ErrMoving).writeEarly(w, r)
}

// toOwner routes by the account that a request is about. One that names none is the handler's to refuse.
func (c router) toOwner(accountOf func(*http.Request, *host.Tenant) (string, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		t := callerOf(r.Context()).Tenant
		switch account, err := accountOf(r, t); {
		case err == nil:
			c.node.Route(t.Placement(account), w, r, c.local, refuseMoving)
		case errors.Is(err, host.ErrNotFound) || errors.Is(err, host.ErrInvalid):
			c.local(w, r)
		default:
			problemOf(err).writeEarly(w, r)
		}
	}
}

// peek returns a body of up to the limit, and leaves all of it to be read again.
func peek(r *http.Request) []byte {
	body, _ := io.ReadAll(io.LimitReader(r.Body, maxBodyBytes)) // the next reader meets the same error
	r.Body = io.NopCloser(io.MultiReader(bytes.NewReader(body), r.Body))
	return body
}

func accountOfNewTurn(r *http.Request, t *host.Tenant) (string, error) {
	var n struct{ Channel, Account, InboundID string }
	if json.Unmarshal(bytes.TrimPrefix(peek(r), []byte(byteOrderMark)), &n) != nil {
		return "", host.ErrInvalid
	}
	if n.InboundID != "" {
		return t.InboxAccount(r.Context(), n.InboundID)
	}
	return t.AccountID(config.AccountID(n.Channel, n.Account))
}

// toAll asks every node. Without merge, the answer is that of the node which has what was asked for.
func (c router) toAll(merge func(*http.Request, []cluster.Answer) any) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if cluster.Forwarded(r) {
			c.local(w, r)
			return
		}
		answers, err := c.node.Gather(r, peek(r), runningOnly(r))
		if err != nil {
			refuseMoving(w, r)
			return
		}
		telling := slices.IndexFunc(answers, func(a cluster.Answer) bool { return a.Status != http.StatusOK })
		if merge == nil {
			telling = slices.IndexFunc(answers, func(a cluster.Answer) bool { return a.Status == http.StatusOK })
			if telling < 0 {
				telling = max(0, slices.IndexFunc(answers, func(a cluster.Answer) bool { return a.Status != http.StatusNotFound }))
			}
		}
		if telling < 0 {
			writeJSON(w, http.StatusOK, "application/json", merge(r, answers))
			return
		}
		maps.Copy(w.Header(), answers[telling].Header)
		w.WriteHeader(answers[telling].Status)
		_, _ = w.Write(answers[telling].Body)
	}
}

// runningOnly is the query for all nodes but the first, which has listed the turns that have ended.
func runningOnly(r *http.Request) string {
	query := r.URL.Query()
	if r.URL.Path == "/v1/turns" {
		query.Set("state", string(host.Running))
	}
	return query.Encode()
}

func decoded[T any](answer cluster.Answer) (value T) {
	_ = json.Unmarshal(answer.Body, &value) // a node has just encoded it
	return value
}

func mergeAccounts(_ *http.Request, answers []cluster.Answer) any {
	all := []Account{}
	for _, answer := range answers {
		for _, account := range decoded[AccountList](answer).Accounts {
			account.Node = answer.Node
			all = append(all, account)
		}
	}
	slices.SortFunc(all, func(a, b Account) int { return strings.Compare(a.ID, b.ID) })
	return AccountList{all}
}

func mergePairings(_ *http.Request, answers []cluster.Answer) any {
	all := []host.Pairing{}
	for _, answer := range answers {
		all = append(all, decoded[PairingList](answer).Pairings...)
	}
	slices.SortStableFunc(all, func(a, b host.Pairing) int { return strings.Compare(a.AccountID(), b.AccountID()) })
	return PairingList{all}
}

func mergeTurns(r *http.Request, answers []cluster.Answer) any {
	all, query := decoded[TurnList](answers[0]), r.URL.Query()
	wantsRunning := strings.Contains(cmp.Or(query.Get("state"), string(host.Running)), string(host.Running))
	for _, answer := range answers[1:] {
		running := decoded[TurnList](answer)
		ids := map[string]bool{}
		for _, receipt := range running.Turns {
			ids[receipt.ID] = true
		}
		listed := len(all.Turns) // a retry leaves its old receipt until it ends
		all.Turns = slices.DeleteFunc(all.Turns, func(r host.Receipt) bool { return ids[r.ID] })
		all.Total -= listed - len(all.Turns)
		if wantsRunning {
			all.Turns, all.Total = append(all.Turns, running.Turns...), all.Total+running.Total
		}
	}
	limit := 100 // as in listRequest, which has checked any other
	_ = json.Unmarshal([]byte(query.Get("limit")), &limit)
	slices.SortFunc(all.Turns, func(a, b host.Receipt) int { return b.StartedAt.Compare(a.StartedAt) })
	all.Turns = all.Turns[:min(len(all.Turns), limit)]
	return all
}
