package sim

import (
	"bytes"
	"cmp"
	"context"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"time"
)

const (
	webhookTimeout = 3 * time.Second
	webhookRetry   = 100 * time.Millisecond
)

// Webhook is a call from the platform to the bot.
type Webhook struct {
	// ID counts as unacknowledged until the bot has answered with success.
	ID string
	// URL is the address that the bot registered, where the platform has such a call.
	URL    string
	Header http.Header
	Body   []byte
}

// PostWebhook delivers a webhook after those before it, and repeats it until the bot accepts it.
func (w *World) PostWebhook(hook Webhook) {
	w.Expect(hook.ID)
	w.webhooks = append(w.webhooks, hook)
	w.wake()
}

// RecallWebhooks gives up the webhooks that the bot has not accepted, and returns them.
func (w *World) RecallWebhooks() []Webhook {
	recalled := w.webhooks
	w.webhooks = nil
	return recalled
}

// WebhookURL is the address that the control API was given for webhooks, if any.
func (w *World) WebhookURL() string { return w.options.WebhookURL }

// Loopback reports whether a URL names this machine.
func Loopback(address string) bool {
	parsed, err := url.Parse(address)
	if err != nil {
		return false
	}
	ip, err := netip.ParseAddr(parsed.Hostname())
	return parsed.Hostname() == "localhost" || err == nil && ip.IsLoopback()
}

func (w *World) deliverWebhooks(ctx context.Context) {
	client := &http.Client{
		Timeout:       webhookTimeout,
		Transport:     &http.Transport{},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	defer client.CloseIdleConnections()
	for ctx.Err() == nil {
		hook, changed := w.nextWebhook()
		switch {
		case hook == nil:
			await(ctx, changed)
		case hook.post(ctx, client):
			w.accepted(hook.ID)
		default:
			await(ctx, time.After(webhookRetry))
		}
	}
}

// nextWebhook returns the webhook that is due or, if there is none, a channel to wait on.
func (w *World) nextWebhook() (*Webhook, <-chan struct{}) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.webhooks) == 0 {
		return nil, w.changed
	}
	hook := w.webhooks[0]
	if hook.URL = cmp.Or(w.options.WebhookURL, hook.URL); !Loopback(hook.URL) {
		return nil, w.changed
	}
	return &hook, nil
}

func (w *World) accepted(id string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	same := func(hook Webhook) bool { return hook.ID == id }
	if i := slices.IndexFunc(w.webhooks, same); i >= 0 {
		w.webhooks = slices.Delete(w.webhooks, i, i+1)
	}
	if !slices.ContainsFunc(w.webhooks, same) { // a redelivery may be waiting
		w.Acknowledge(id)
	}
}

func (h *Webhook) post(ctx context.Context, client *http.Client) (accepted bool) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, h.URL, bytes.NewReader(h.Body))
	if err != nil {
		return false
	}
	request.Header = h.Header
	response, err := client.Do(request)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	return response.StatusCode/100 == 2
}

func await[T any](ctx context.Context, signal <-chan T) {
	select {
	case <-ctx.Done():
	case <-signal:
	}
}
