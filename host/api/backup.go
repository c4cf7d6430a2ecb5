package api

import (
	"context"
	"errors"
	"net/http"
	"os"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/openclawd/openclawd/host"
	"github.com/openclawd/openclawd/host/config"
	"github.com/openclawd/openclawd/host/store"
)

const backupType = "application/zip"

// backup is for the default tenant alone, who is the operator: it holds every tenant's state.
func (s *server) backup(ctx context.Context, t *host.Tenant, _ *none) (*huma.StreamResponse, error) {
	if t.Name != config.DefaultName {
		return nil, problemf(http.StatusForbidden, "a backup holds every tenant's state, so it needs the default tenant's token")
	}
	file, err := s.Host.Store.TempFile()
	if err != nil {
		return nil, err
	}
	discard := func() { _, _ = file.Close(), os.Remove(file.Name()) }
	if err := s.Host.Store.Backup(ctx, file); err != nil {
		discard()
		if errors.Is(err, store.ErrExternal) {
			return nil, problemf(http.StatusConflict, "%v", err)
		}
		return nil, err
	}
	return handOver(func(w http.ResponseWriter, r *http.Request) {
		defer discard()
		r.Header.Del("Range") // no two requests get the same file
		w.Header().Set("Content-Type", backupType)
		http.ServeContent(w, r, "", time.Time{}, file)
	}), nil
}
