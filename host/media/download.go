package media

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"mime"
	"net"
	"net/http"
	"net/url"
	"os"
	"time"

	"github.com/openclawd/openclawd/host/egress"
)

const (
	downloadTimeout = 2 * time.Minute
	maxRedirects    = 5
)

func download(ctx context.Context, transport http.RoundTripper, address string, limits Limits) (*File, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil || req.URL.Hostname() == "" {
		return nil, refused("the URL is malformed")
	}
	req.Header.Set("User-Agent", "openclawd")
	client := http.Client{Transport: transport, Timeout: downloadTimeout, CheckRedirect: checkRedirect}
	answer, err := client.Do(req)
	if err != nil {
		return nil, requestError(req.URL.Host, err)
	}
	defer answer.Body.Close()

	switch status := answer.StatusCode; {
	case status >= http.StatusInternalServerError || status == http.StatusTooManyRequests || status == http.StatusRequestTimeout:
		return nil, fmt.Errorf("%s answered with status %d", req.URL.Host, status)
	case status != http.StatusOK:
		return nil, refused("%s answered with status %d", req.URL.Host, status)
	}
	if err := limits.check(answer.ContentLength); err != nil {
		return nil, err
	}
	file, err := spool(answer.Body, limits)
	if err != nil {
		return nil, err
	}
	_, params, _ := mime.ParseMediaType(answer.Header.Get("Content-Disposition"))
	return file.describe(cmp.Or(params["filename"], answer.Request.URL.Path), answer.Header.Get("Content-Type")), nil
}

func checkRedirect(next *http.Request, earlier []*http.Request) error {
	next.Header.Del("Referer") // the last address may be a signed one
	if len(earlier) > maxRedirects {
		return refused("more than %d redirects", maxRedirects)
	}
	if next.URL.Scheme != "http" && next.URL.Scheme != "https" {
		return refused("a redirect leads to something other than http or https")
	}
	return nil
}

func requestError(host string, err error) error {
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		err = wrapper.Err
	}
	lookup, _ := errors.AsType[*net.DNSError](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case errors.Is(err, egress.ErrPrivateAddress):
		return refused("%s leads to an address that is not public", host)
	case untrusted || lookup != nil && lookup.IsNotFound:
		return refused("%v", err)
	default:
		return fmt.Errorf("%s: %w", host, err)
	}
}

// spool copies a download to a temporary file, so that its size costs no memory.
func spool(source io.Reader, limits Limits) (*File, error) {
	content, err := os.CreateTemp("", "openclawd-media-")
	if err != nil {
		return nil, err
	}
	file := &File{content: content, free: content.Close}
	// Where an open file can lose its name, not even a crash leaves it behind.
	if os.Remove(content.Name()) != nil {
		file.free = func() error { return errors.Join(content.Close(), os.Remove(content.Name())) }
	}
	if file.Size, err = io.Copy(content, io.LimitReader(source, limits.MaxBytes+1)); err == nil {
		err = limits.check(file.Size)
	}
	if err != nil {
		file.Close()
		return nil, err
	}
	return file, nil
}
