package sim

import (
	"cmp"
	"net/http"
	"regexp"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/openclawd/openclawd/sdk/sim"
)

const (
	maxMessage   = 16383
	maxFileBytes = 100 << 20
	pendingLasts = 30 * time.Second
)

var (
	ping     = regexp.MustCompile(`\B@[\w.-]`) // of the channel, a person or a group
	actionID = regexp.MustCompile(`^[A-Za-z0-9]+$`)
)

// post is what the server keeps of a message beyond what a reader sees.
type post struct {
	*sim.Message
	source               string
	props                gjson.Result
	files                []sim.Object
	createdMs, updatedMs int64
}

func (m *mattermost) add(message *sim.Message) *post {
	p := &post{Message: message, createdMs: m.now()}
	p.updatedMs = p.createdMs
	m.posts = append(m.posts, p)
	return p
}

// now never gives the same time twice, since tests write faster than people do.
func (m *mattermost) now() int64 {
	m.lastMs = max(m.lastMs+1, time.Now().UnixMilli())
	return m.lastMs
}

func (m *mattermost) find(id string) *post {
	if i := slices.IndexFunc(m.posts, func(p *post) bool { return p.ID == id }); i >= 0 {
		return m.posts[i]
	}
	return nil
}

func (p *post) actions() []gjson.Result { return p.props.Get("attachments.0.actions").Array() }

// object is the post as clients get it, which is without its buttons' integrations.
func (p *post) object() sim.Object {
	props := sim.Object{}
	for name, value := range p.props.Map() {
		if name != "attachments" {
			props[name] = value.Value()
		}
	}
	object := sim.Object{
		"id": p.ID, "channel_id": p.Chat, "root_id": p.Thread, "user_id": cmp.Or(p.Sender, botID), "type": "", "message": p.source,
		"create_at": p.createdMs, "update_at": p.updatedMs, "delete_at": 0, "props": props, "metadata": sim.Object{"files": p.files},
	}
	if p.Deleted {
		object["delete_at"], object["message"] = p.updatedMs, ""
	}
	return object
}

// check applies the rules that posts and patches share. Its reply is a refusal, or empty.
func check(c *sim.Call) sim.Reply {
	if utf8.RuneCountInString(c.Text("message")) > maxMessage {
		return refuse(http.StatusBadRequest, "model.post.is_valid.message_length.app_error")
	}
	for _, action := range c.Params.Get("props.attachments.0.actions").Array() {
		if !actionID.MatchString(action.Get("id").Str) || action.Get("name").Str == "" || action.Get("integration.url").Str == "" {
			return refuse(http.StatusBadRequest, "model.post.is_valid.props.app_error")
		}
	}
	return sim.Reply{}
}

// show applies a body to a post. Props that it gives replace all the old ones.
func (p *post) show(body gjson.Result) {
	if props := body.Get("props"); props.Exists() {
		p.props, p.Buttons = props, nil
		for _, action := range p.actions() {
			p.Buttons = append(p.Buttons, sim.Button{Label: action.Get("name").Str, Data: action.Get("id").Str})
		}
	}
	p.source = body.Get("message").Str
	prose := sim.OutsideCode(p.source)
	p.Show(sim.Content{
		Text:    sim.ReadMarkdown(p.source),
		Payload: p.source,
		Pings:   ping.MatchString(prose),
		Unfurls: p.props.Get("unsafe_links").Str != "true" && sim.HasLink(prose),
	})
}

func (m *mattermost) create(c *sim.Call) sim.Reply {
	if !m.enter(c, c.Text("channel_id")) {
		return forbidden()
	}
	if first := m.world.SentWith(c.Text("pending_post_id")); first != nil && time.Since(first.At) < pendingLasts {
		return sim.Reply{Status: http.StatusCreated, Body: m.find(first.ID).object()}
	}
	if id := c.Text("root_id"); id != "" {
		if root := c.Message(id); root == nil || root.Thread != "" {
			return refuse(http.StatusBadRequest, "api.post.create_post.root_id.app_error")
		}
		c.Place.Thread = id
	}
	if refusal := check(c); refusal.Refusal != "" {
		return refusal
	}
	p := m.add(m.world.Post(c.Place))
	p.Key = c.Text("pending_post_id")
	for _, id := range c.Params.Get("file_ids").Array() {
		if file, found := m.world.File(id.Str); found {
			p.Files = append(p.Files, file)
		}
	}
	p.show(c.Params)
	m.broadcast("posted", p)
	return sim.Reply{Status: http.StatusCreated, Body: p.object()}
}

// live finds the call's post, unless it has been deleted.
func (m *mattermost) live(c *sim.Call) *post {
	p := m.find(c.Request.PathValue("post"))
	if p == nil {
		return nil
	}
	if c.Place = p.Place; c.Message(p.ID) == nil {
		return nil
	}
	return p
}

func (m *mattermost) get(c *sim.Call) sim.Reply {
	p := m.live(c)
	if p == nil {
		return refuse(http.StatusNotFound, "app.post.get.app_error")
	}
	return sim.Reply{Body: p.object()}
}

// own serves a change to one of the bot's posts. A deleted one is refused like somebody else's.
func (m *mattermost) own(handler func(*sim.Call, *post) sim.Reply) func(*sim.Call) sim.Reply {
	return func(c *sim.Call) sim.Reply {
		p := m.live(c)
		if p == nil || !p.FromBot() {
			return forbidden()
		}
		p.updatedMs = m.now()
		return handler(c, p)
	}
}

func (m *mattermost) patch(c *sim.Call, p *post) sim.Reply {
	if refusal := check(c); refusal.Refusal != "" {
		return refusal
	}
	p.show(c.Params)
	m.broadcast("post_edited", p)
	return sim.Reply{Body: p.object()}
}

func (m *mattermost) delete(_ *sim.Call, p *post) sim.Reply {
	for _, other := range m.posts {
		other.Deleted = other.Deleted || other == p || other.Thread == p.ID
	}
	m.broadcast("post_deleted", p)
	return sim.Reply{Body: sim.Object{"status": "OK"}}
}

// history gives the posts that have changed since a time, deleted ones included.
func (m *mattermost) history(c *sim.Call) sim.Reply {
	if !m.enter(c, c.Request.PathValue("channel")) {
		return forbidden()
	}
	order, posts := []string{}, sim.Object{}
	for _, p := range slices.Backward(m.posts) {
		if p.Chat == c.Place.Chat && p.updatedMs > c.Params.Get("since").Int() {
			order, posts[p.ID] = append(order, p.ID), p.object()
		}
	}
	return sim.Reply{Body: sim.Object{"order": order, "posts": posts}}
}
