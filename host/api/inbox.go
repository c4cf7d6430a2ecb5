package api

import (
	"cmp"
	"context"
	"errors"
	"mime"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/openclawd/openclawd/host"
)

type inboxRequest struct {
	After string `query:"after" maxLength:"64" doc:"Start after this item, not at the oldest."`
	Last  string `header:"Last-Event-ID" maxLength:"64" doc:"The same, and it counts for more."`
}

func (s *server) followInbox(ctx context.Context, t *host.Tenant, in *inboxRequest) (*huma.StreamResponse, error) {
	after := cmp.Or(in.Last, in.After)
	if err := t.CheckInboxID(after); err != nil {
		return nil, err
	}
	return s.stream(ctx, func(ctx context.Context, out *stream) error {
		return t.FollowInbox(ctx, after, func(item host.InboxItem) error { return out.write(frame(item.ID, item)) })
	})
}

type downloadRequest struct {
	ID    string `path:"id" maxLength:"64"`
	Index int    `path:"index" doc:"Counting from 0."`
}

func download(ctx context.Context, t *host.Tenant, in *downloadRequest) (*huma.StreamResponse, error) {
	attachment, data, err := t.Download(ctx, in.ID, in.Index)
	if err != nil && attachment.Reference != "" && !errors.Is(err, host.ErrUnavailable) {
		err = problemf(http.StatusBadGateway, "the platform did not give the file: %v", err)
	}
	return handOver(func(w http.ResponseWriter, _ *http.Request) {
		// A stranger chose the file's name and type, so a browser must never show it as a page of ours.
		w.Header().Set("Content-Type", cmp.Or(attachment.ContentType, "application/octet-stream"))
		w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": attachment.Name}))
		w.Header().Set("Content-Security-Policy", "sandbox")
		_, _ = w.Write(data)
	}), err
}
