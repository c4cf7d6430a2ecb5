package sim

import (
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/openclawd/openclawd/sdk/sim"
)

const (
	issuer = "https://api.botframework.com"
	keyID  = "simulated"
)

var encode = base64.RawURLEncoding.EncodeToString

// signingKey is short because it guards nothing, and a longer one is slow to make.
var signingKey = sync.OnceValue(func() *rsa.PrivateKey {
	key, err := rsa.GenerateKey(rand.Reader, 1024)
	if err != nil {
		panic(err)
	}
	return key
})

func (t *teams) discovery(*sim.Call) sim.Reply {
	return sim.Reply{Body: sim.Object{"issuer": issuer, "jwks_uri": t.world.URL() + "/keys"}}
}

func keys(*sim.Call) sim.Reply {
	key := sim.Object{"kty": "RSA", "use": "sig", "kid": keyID, "n": encode(signingKey().N.Bytes()), "e": "AQAB"}
	return sim.Reply{Body: sim.Object{"keys": []sim.Object{key}}}
}

// bearer returns a JWT for a call to the bot.
func (t *teams) bearer() string {
	now := time.Now()
	claims := sim.Object{"iss": issuer, "aud": appID, "serviceurl": t.serviceURL(), "nbf": now.Unix(), "exp": now.Add(time.Hour).Unix()}
	signed := encode(sim.JSON(sim.Object{"alg": "RS256", "typ": "JWT", "kid": keyID})) + "." + encode(sim.JSON(claims))
	digest := sha256.Sum256([]byte(signed))
	signature, _ := rsa.SignPKCS1v15(nil, signingKey(), crypto.SHA256, digest[:]) // the digest fits the key
	return "Bearer " + signed + "." + encode(signature)
}

func (t *teams) serviceURL() string { return t.world.URL() + "/amer/" }

func (t *teams) Listening() bool { return t.world.WebhookURL() != "" }

func (t *teams) Deliver(event sim.Event) {
	activity := sim.Object{
		"type": "message", "id": event.Message.ID, "channelId": "msteams", "serviceUrl": t.serviceURL(),
		"conversation": conversation(event.Place), "recipient": sim.Object{"id": botID, "name": "Sim"},
		"from": sim.Object{"id": "29:1" + event.Sender, "aadObjectId": event.Sender, "name": "User"},
	}
	switch event.Kind {
	case sim.Stopped:
		return // the bot learns of it from its next step
	case sim.Pressed:
		activity["id"], activity["replyToId"] = "f:"+strconv.Itoa(event.Serial), event.Message.ID
		activity["value"] = json.RawMessage(event.Button.Data)
	default:
		t.describe(activity, event)
	}
	header := http.Header{"Content-Type": {"application/json; charset=utf-8"}, "Authorization": {t.bearer()}}
	t.world.PostWebhook(sim.Webhook{ID: "activity " + strconv.Itoa(event.Serial), Header: header, Body: sim.JSON(activity)})
}

func conversation(place sim.Place) sim.Object {
	switch {
	case place.Thread != "":
		return sim.Object{"id": place.Chat + threadMark + place.Thread, "conversationType": "channel", "isGroup": true}
	case place.Group:
		return sim.Object{"id": place.Chat, "conversationType": "groupChat", "isGroup": true}
	}
	return sim.Object{"id": place.Chat, "conversationType": "personal"}
}

// describe adds what a user wrote. Teams repeats the text as an attachment of HTML.
func (t *teams) describe(activity sim.Object, event sim.Event) {
	const mention = "<at>Sim</at>"
	activity["text"] = event.Message.Text
	if event.Mention {
		activity["text"] = mention + " " + event.Message.Text
		activity["entities"] = []sim.Object{{"type": "mention", "text": mention, "mentioned": activity["recipient"]}}
	}
	attachments := []sim.Object{{"contentType": "text/html", "content": "<p>…</p>"}}
	for _, file := range event.Message.Files {
		number := t.world.Keep(file)
		attached := sim.Object{"contentType": "image/*", "contentUrl": t.serviceURL() + "v3/attachments/" + number + "/views/original"}
		if !strings.HasPrefix(file.ContentType, "image/") {
			content := sim.Object{"downloadUrl": t.world.URL() + "/personal/" + number + "/download.aspx?tempauth=signed"}
			attached = sim.Object{"contentType": "application/vnd.microsoft.teams.file.download.info", "name": file.Name, "content": content}
		}
		attachments = append(attachments, attached)
	}
	activity["attachments"] = attachments
}
