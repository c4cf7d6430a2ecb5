package host

import (
	"context"
	"errors"

	"github.com/openclawd/openclawd/abi"
	"github.com/openclawd/openclawd/host/media"
)

// fetchAttempts is how often an attachment's own server may fail before the reply goes on without it.
const fetchAttempts = 3

// attachment is the file that a turn is sending. It is kept across the attempts to send it.
type attachment struct {
	*media.File
	url      string
	failures int
}

// fetch gets a media call's file, unless the turn is stopped meanwhile.
func (d *driver) fetch(url string) *abi.Result {
	ctx, cancel := context.WithCancel(d.account.running)
	defer cancel()
	d.mu.Lock()
	d.stopFetching = cancel
	d.mu.Unlock()
	failed := d.file.fetch(ctx, url, d.account.setup.Load())
	if failed != nil && ctx.Err() == nil {
		d.log().Warn("an attachment could not be fetched", "error", failed.Detail)
	}
	return failed
}

// fetch makes sure that the file is at hand. If it cannot be, it returns the media call's result.
func (f *attachment) fetch(ctx context.Context, url string, s *setup) *abi.Result {
	if f.url != url {
		f.close()
		*f = attachment{url: url}
	}
	if f.File != nil {
		return nil
	}
	if s.Manifest.Media == nil {
		return &abi.Result{Outcome: abi.Outcome_OUTCOME_REFUSED, Detail: "the channel takes no attachments"}
	}
	var err error
	limits := media.Limits{MaxBytes: s.Manifest.Media.MaxBytes, Dirs: s.mediaDirs}
	if s.Fence != nil {
		limits.Allow = s.Fence.Allow
	}
	if f.File, err = media.Fetch(ctx, url, limits); err == nil {
		return nil
	}
	result := &abi.Result{Outcome: abi.Outcome_OUTCOME_UNAVAILABLE, Detail: s.secrets.String(err.Error())}
	if f.failures++; ctx.Err() == nil && (errors.Is(err, media.ErrRefused) || f.failures >= fetchAttempts) {
		result.Outcome = abi.Outcome_OUTCOME_REFUSED
	}
	return result
}

func (f *attachment) close() {
	if f.File != nil {
		_ = f.Close()
	}
}
