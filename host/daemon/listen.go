package daemon

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/openclawd/openclawd/host/config"
)

// listeners are the daemon's open ports.
type listeners struct {
	daemon        *daemon
	api, webhooks net.Listener // webhooks is nil unless the config has that listener
	servers       []*http.Server
}

func (d *daemon) listen(cfg *config.Config) (_ *listeners, err error) {
	l := &listeners{daemon: d}
	if l.api, err = net.Listen("tcp", cmp.Or(d.Listen, cfg.API.Listen)); err != nil {
		return nil, fmt.Errorf("%w; choose another address with --listen or api.listen", err)
	}
	if cfg.Webhooks.Listen == "" {
		return l, nil
	}
	if l.webhooks, err = net.Listen("tcp", cfg.Webhooks.Listen); err != nil {
		l.close()
		return nil, fmt.Errorf("webhooks.listen: %w", err)
	}
	return l, nil
}

func (l *listeners) serve() error {
	d := l.daemon
	if l.webhooks != nil {
		l.start(l.webhooks, d.host.Webhooks())
		d.log.Info("listening for webhooks", "address", l.webhooks.Addr())
	}
	if _, err := ensureToken(d.StateDir); err != nil {
		return fmt.Errorf("keeping the API's token: %w", err)
	}
	return announce(d.StateDir, Contact{URL: localURL(l.api), ConfigFile: d.loaded.Load().Config.File})
}

func (l *listeners) start(listener net.Listener, handler http.Handler) {
	server := &http.Server{
		Handler:           handler,
		ReadHeaderTimeout: 10 * time.Second,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    64 << 10,
		ErrorLog:          slog.NewLogLogger(l.daemon.log.Handler(), slog.LevelDebug),
	}
	l.servers = append(l.servers, server)
	go func() { _ = server.Serve(listener) }() // returns only when it is closed
}

// close gives requests that are being answered a moment to finish.
func (l *listeners) close() {
	withdraw(l.daemon.StateDir)
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	for _, server := range l.servers {
		_ = server.Shutdown(ctx)
		_ = server.Close()
	}
	_ = l.api.Close()
	if l.webhooks != nil {
		_ = l.webhooks.Close()
	}
}
