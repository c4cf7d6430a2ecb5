package daemon

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"path/filepath"
	"time"

	"github.com/openclawd/openclawd/host/api"
	"github.com/openclawd/openclawd/host/config"
	"github.com/openclawd/openclawd/host/ui"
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

// serve starts to answer. The API's streams end with ctx, and the rest when the listeners close.
func (l *listeners) serve(ctx context.Context) error {
	d := l.daemon
	serving := func() *config.Config { return d.loaded.Load().Config }
	options := api.Options{Host: d.host, Tenants: d.hosted, Config: serving, Catalog: d.loaded.Load, Token: d.token, UI: ui.New(nil)}
	var pass *ui.Pass
	if d.ConfigFile == "" { // somebody is trying it out
		pass = ui.NewPass()
		options.UI, options.UIToken = ui.New(pass), pass.Token
	}
	handler := api.New(ctx, options)
	if err := d.join(ctx, handler); err != nil {
		return err
	}
	l.start(l.api, handler)
	if l.webhooks != nil {
		l.start(l.webhooks, d.host.Webhooks())
		d.log.Info("listening for webhooks", "address", l.webhooks.Addr())
	}

	contact := Contact{URL: localURL(l.api)}
	if file := serving().File; file != "" {
		contact.ConfigFile, _ = filepath.Abs(file) // loading it has done the same
	}
	tokenIn := "api.token"
	if serving().API.Token == "" {
		tokenIn = filepath.Join(d.StateDir, tokenFile)
	}
	d.log.Info("serving the HTTP API", "url", contact.URL, "tokenIn", tokenIn)
	if pass != nil {
		fmt.Fprintf(d.Log, "\nTry the playground. This link signs you in once, within %.0f minutes:\n\n  %s\n\n",
			ui.PassLifetime.Minutes(), pass.Link(contact.URL))
	}
	return announce(d.StateDir, contact)
}

func (l *listeners) start(listener net.Listener, handler http.Handler) {
	server := &http.Server{
		Handler:           handler,
		ReadHeaderTimeout: 10 * time.Second,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    64 << 10,
		ErrorLog:          slog.NewLogLogger(l.daemon.log.Handler(), slog.LevelError),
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
