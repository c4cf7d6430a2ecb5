package daemon

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/openclawd/openclawd/host/config"
	"github.com/openclawd/openclawd/host/redact"
)

// logOutput is what a reload can change about the log.
type logOutput struct {
	level   slog.LevelVar
	secrets atomic.Pointer[redact.Set]
	// known is every secret there has been: a call with a rotated token may still be under way.
	known map[string]bool
}

// newLog returns a log from which every configured secret is redacted.
func newLog(w io.Writer, cfg *config.Config) (*slog.Logger, *logOutput) {
	out := &logOutput{known: map[string]bool{}}
	out.learnSecrets(cfg)
	out.setLevel(cfg)
	options := &slog.HandlerOptions{Level: &out.level, ReplaceAttr: out.redact}
	if cfg.Log.JSON {
		return slog.New(slog.NewJSONHandler(w, options)), out
	}
	return slog.New(slog.NewTextHandler(w, options)), out
}

func (o *logOutput) setLevel(cfg *config.Config) {
	_ = o.level.UnmarshalText([]byte(cfg.Log.Level)) // the config has checked it
}

func (o *logOutput) learnSecrets(cfg *config.Config) {
	for _, tenant := range cfg.Tenants {
		for _, secret := range tenant.Secrets {
			o.known[secret] = true
		}
	}
	o.secrets.Store(redact.New(slices.Collect(maps.Keys(o.known))...))
}

// withoutSecrets is for an error that the caller prints. Libraries quote the URLs that they are given.
func (o *logOutput) withoutSecrets(err error) error {
	if clean := o.secrets.Load().String(err.Error()); clean != err.Error() {
		return errors.New(clean)
	}
	return err
}

func (o *logOutput) redact(_ []string, attr slog.Attr) slog.Attr {
	if kind := attr.Value.Kind(); kind == slog.KindString || kind == slog.KindAny && attr.Key != slog.LevelKey {
		attr.Value = slog.StringValue(o.secrets.Load().String(fmt.Sprint(attr.Value.Any())))
	}
	return attr
}
