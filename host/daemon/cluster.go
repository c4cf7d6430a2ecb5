package daemon

import (
	"context"
	"net/http"
	"os"
	"path/filepath"
)

// apiToken returns the token that counts while the config has none. A cluster's is in its store,
// and is copied to the state directory for the commands on this machine.
func (d *daemon) apiToken(ctx context.Context) (string, error) {
	own, err := ensureToken(d.StateDir)
	if d.host.Cluster == nil || err != nil {
		return own, err
	}
	shared, err := d.host.Store.SharedToken(ctx, own)
	if err == nil && shared != own {
		err = os.WriteFile(filepath.Join(d.StateDir, tokenFile), []byte(shared+"\n"), 0o600)
	}
	return shared, err
}

// join makes the daemon a node of its cluster, if it has one.
func (d *daemon) join(ctx context.Context, api http.Handler) error {
	if d.host.Cluster == nil {
		return nil
	}
	forwarded := http.NewServeMux()
	forwarded.Handle("/", api)
	forwarded.Handle("/hooks/", d.host.Webhooks())
	return d.host.Cluster.Join(ctx, d.host, forwarded)
}
