package host

import (
	"net/http"
)

// Webhooks serves every account's webhook at /hooks/{id}.
func (h *Host) Webhooks() http.Handler {
	mux := http.NewServeMux()
	unknown := http.NotFound
	if h.Cluster != nil { // its account may be on its way here
		unknown = func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", "1")
			http.Error(w, "no account answers at this address just now", http.StatusServiceUnavailable)
		}
	}
	local := func(w http.ResponseWriter, r *http.Request) {
		h.mu.RLock()
		a := h.webhooks[r.PathValue("id")]
		h.mu.RUnlock()
		if a == nil {
			unknown(w, r)
			return
		}
		if err := a.withLink(func(l *link) { l.channel.ServeHTTP(w, r) }); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
		}
	}
	mux.HandleFunc("/hooks/{id}", func(w http.ResponseWriter, r *http.Request) {
		if h.Cluster == nil {
			local(w, r)
			return
		}
		h.Cluster.Route(r.PathValue("id"), w, r, local, unknown)
	})
	return mux
}
