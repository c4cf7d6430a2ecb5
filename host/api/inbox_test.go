package api

import (
	"testing"

	"github.com/openclawd/openclawd/host"
	"github.com/openclawd/openclawd/sdk/sim"
)

const openToAll = `dmPolicy = "open"` + "\n"

func TestTheInboxResumesAndItsMessagesCanBeAnswered(t *testing.T) {
	w := newWorld(t, openToAll)
	inbox := w.follow("/v1/inbox")
	w.write(sim.Post{Text: "first\n\ndata: line"})
	first := decode[host.InboxItem](inbox.next())
	if first.Text != "first\n\ndata: line" || first.Chat != w.chat || first.ID != inbox.lastID {
		t.Fatalf("the item is %+v, in the event %s", first, inbox.lastID)
	}
	w.write(sim.Post{Text: "second"})
	inbox.next().has("second")

	w.follow("/v1/inbox").next().has("first")
	w.follow("/v1/inbox?after=" + first.ID).next().has("second")
	w.with("Last-Event-ID", first.ID).follow("/v1/inbox?after=0").next().has("second")
	w.want(400, "GET /v1/inbox?after=x", "").has("an item's id")
	w.want(400, "GET /v1/inbox?after=1", "") // the store's own numbers would show other tenants' volume
	w.as(acmeToken).want(400, "GET /v1/inbox?after="+first.ID, "")

	path := w.want(201, "POST /v1/turns", `{"inboundId": "`+first.ID+`", "events": [{"type": "final", "text": "Hi."}]}`).Header.Get("Location")
	w.ends(path, host.Delivered, "Hi.")
}

func TestAnAttachmentIsDownloadedAndNeverShownAsAPage(t *testing.T) {
	w := newWorld(t, openToAll)
	w.write(sim.Post{File: &sim.File{Name: `a "b".html`, ContentType: "text/html", Data: []byte("<script>")}})
	path := "GET /v1/inbox/" + decode[host.InboxItem](w.follow("/v1/inbox").next()).ID + "/attachments/"
	header := w.want(200, path+"0", "").has("<script>").Header
	if header.Get("Content-Disposition") != `attachment; filename="a \"b\".html"` || header.Get("Content-Security-Policy") != "sandbox" {
		t.Errorf("the headers are %v", header)
	}
	w.want(404, path+"1", "").has("has 1 attachments")
	w.want(404, path+"-1", "")
	w.want(400, path+"x", "")
	w.want(404, "GET /v1/inbox/999/attachments/0", "")
	w.check(w.sim.Inject(t.Context(), sim.Fault{Kind: sim.RevokeToken}))
	w.want(502, path+"0", "").has("the platform did not give the file")
}

func TestATenantHasOnlySoManyStreams(t *testing.T) {
	w := newWorld(t, "", func(s *server) { s.share(s.Host.Tenant("acme")).streams.Store(maxStreams - 1) })
	w.as(acmeToken).follow("/v1/inbox")
	w.as(acmeToken).want(429, "GET /v1/inbox", "")
	w.follow("/v1/inbox")
}
