package sim

import (
	"net/http"
	"strconv"

	"github.com/openclawd/openclawd/sdk/sim"
)

// upload is a file on its way from the bot.
type upload struct {
	file   sim.File
	length int
	shared bool
}

func (s *slack) reserveUpload(c *sim.Call) sim.Reply {
	name, length := c.Text("filename"), int(c.Params.Get("length").Int())
	if name == "" || length < 1 {
		return refuse("invalid_arguments")
	}
	id := "F" + strconv.Itoa(len(s.uploads)+1)
	s.uploads[id] = &upload{file: sim.File{Name: name}, length: length}
	return ok(sim.Object{"file_id": id, "upload_url": s.world.URL() + "/upload/v1/" + id})
}

func (s *slack) upload(c *sim.Call) sim.Reply {
	u := s.uploads[c.Request.PathValue("id")]
	if u == nil || len(c.Body) != u.length {
		return sim.Reply{Status: http.StatusBadRequest, Refusal: "no upload of that length was reserved"}
	}
	u.file.Data = c.Body
	return sim.Reply{Body: []byte("OK - " + strconv.Itoa(u.length))}
}

func (s *slack) completeUpload(c *sim.Call) sim.Reply {
	id := c.Value("files").Get("0.id").Str
	u := s.uploads[id]
	if u == nil || u.file.Data == nil || u.shared {
		return refuse("file_not_found")
	}
	u.shared = true
	m := s.world.Post(c.Place)
	m.Files = []sim.File{u.file}
	comment := readMrkdwn(c.Text("initial_comment"), false)
	comment.Unfurls = sim.HasLink(comment.Payload) // no field turns that off
	m.Show(comment)
	s.emit(messageEvent(m))
	return ok(sim.Object{"files": []sim.Object{{"id": id, "title": u.file.Name}}})
}

func (s *slack) download(c *sim.Call) sim.Reply {
	if !c.Authorized(c.Request.Header.Get("Authorization"), "Bearer "+botToken) {
		return sim.Reply{Status: http.StatusForbidden, Refusal: "a private file needs the bot's token"}
	}
	return s.world.Download(c)
}
