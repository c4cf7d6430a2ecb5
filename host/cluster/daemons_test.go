package cluster_test

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/openclawd/openclawd/host/api"
	"github.com/openclawd/openclawd/host/cluster"
	"github.com/openclawd/openclawd/host/config"
	"github.com/openclawd/openclawd/host/daemon"
	"github.com/openclawd/openclawd/host/doctor"
	"github.com/openclawd/openclawd/host/plugin"
	"github.com/openclawd/openclawd/host/plugin/plugintest"
	telegramsim "github.com/openclawd/openclawd/plugins/telegram/sim"
	"github.com/openclawd/openclawd/sdk/sim"
)

const hostingLine = "hosting = { keys = ['a-key-of-thirty-two-characters-or-more'], allowAddresses = ['127.0.0.0/8'] }\n"

type bundled struct{ code *plugin.Package }

func (bundled) Names() []string           { return []string{"telegram"} }
func (b bundled) Manifest(string) []byte  { return b.code.Source }
func (b bundled) Wasm(string) []byte      { return b.code.Wasm }
func (bundled) Arguments(string) []string { return nil }

// pair is two daemons on one store, with one Telegram account that gets its messages by webhook.
type pair struct {
	*testing.T
	chat         *sim.Client
	owner, other *member
	token        string
}

type member struct {
	url, webhooks string
	stop          func()
}

func storeLines(cfg config.Store) string {
	return fmt.Sprintf("store = { url = %q, credentials = %q, tls = { ca = %q, cert = %q, key = %q } }\n",
		cfg.URL, cfg.Credentials, cfg.CA, cfg.Cert, cfg.Key)
}

// startPair adds lines to the config, from inside the channel's table on.
func startPair(t *testing.T, lines string) *pair {
	cfg := startServer(t)
	shared := storeLines(cfg) + hostingLine + "[channels.telegram]\n"
	p := &pair{T: t, chat: must(telegramsim.New().Start(t.Context()))}
	for key, value := range must(p.chat.Profile(t.Context())).Variants[1].Settings {
		shared += fmt.Sprintf("%s = %q\n", key, value)
	}
	p.owner = p.start(shared + lines)
	first := field(p.expect(p.owner, "GET /v1/accounts", "", 200, "node"), "node")
	p.other = p.start(shared + lines)
	_, kv, _ := openStore(t, cfg).Shared(t.Context())
	await(t, "both nodes have their share", func() bool { return cluster.Balanced(must(kv.Get(t.Context(), "table")).Value(), 2) })

	var account api.Account
	await(t, "the account has a node", func() bool {
		var list api.AccountList
		if status, body := p.request(p.other, "GET /v1/accounts", nil); status == http.StatusOK {
			_ = json.Unmarshal([]byte(body), &list)
		}
		if len(list.Accounts) == 1 {
			account = list.Accounts[0]
		}
		return account.Status == "connected"
	})
	if account.Node != first {
		p.owner, p.other = p.other, p.owner
	}
	_, path, _ := strings.Cut(account.WebhookURL, "example.com")
	p.owner.webhooks, p.other.webhooks = p.owner.webhooks+path, p.other.webhooks+path
	return p
}

func (p *pair) start(source string) *member {
	free := must(net.Listen("tcp", "127.0.0.1:0"))
	_ = free.Close()
	source = fmt.Sprintf("webhooks = { listen = %q, publicUrl = 'https://example.com' }\n%s", free.Addr(), source)
	opts := daemon.Options{
		ConfigFile: save(p.T, []byte(source)), StateDir: p.TempDir(), Listen: "127.0.0.1:0", Log: p.Output(),
		Bundled: bundled{plugintest.Package(p, "../../plugins/telegram/cmd", plugin.Wasm)},
	}
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		if err := daemon.Run(ctx, opts); err != nil {
			p.Error(err)
		}
	})
	m := &member{webhooks: "http://" + free.Addr().String(), stop: func() {
		cancel()
		running.Wait()
	}}
	p.Cleanup(m.stop)
	await(p.T, "the daemon serves", func() bool {
		contact, _ := daemon.Find(opts.StateDir)
		m.url = contact.URL
		return m.url != "" || p.Failed()
	})
	token := must(daemon.StoredToken(opts.StateDir))
	if p.token != "" && token != p.token {
		p.Fatal("the nodes have different tokens")
	}
	p.token = token
	return m
}

func (p *pair) send(to *member, route string, body io.Reader) *http.Response {
	method, path, _ := strings.Cut(route, " ")
	request := must(http.NewRequestWithContext(p.Context(), method, to.url+path, body))
	request.Header.Set("Authorization", "Bearer "+p.token)
	return must(http.DefaultClient.Do(request))
}

func (p *pair) request(to *member, route string, body io.Reader) (int, string) {
	response := p.send(to, route, body)
	defer response.Body.Close()
	return response.StatusCode, string(must(io.ReadAll(response.Body)))
}

// expect repeats a request while accounts are moving, and returns the response, which must hold some text.
func (p *pair) expect(to *member, route, body string, status int, text string) (answer string) {
	p.Helper()
	var got int
	await(p.T, route+" is answered", func() bool {
		got, answer = p.request(to, route, strings.NewReader(body))
		return got != http.StatusServiceUnavailable
	})
	if got != status || !strings.Contains(answer, text) {
		p.Fatalf("%s gave %d %s, and not %d with %s", route, got, answer, status, text)
	}
	return answer
}

func (p *pair) shows(place sim.Place, text string) {
	p.Helper()
	await(p.T, "the chat shows "+text, func() bool {
		replies := must(p.chat.State(p.Context())).Replies(place)
		return slices.ContainsFunc(replies, func(m *sim.Message) bool { return strings.Contains(m.Text, text) })
	})
}

func (p *pair) write(via *member, user int, text string) sim.Place {
	if err := p.chat.Configure(p.Context(), sim.Options{WebhookURL: via.webhooks}); err != nil {
		p.Fatal(err)
	}
	return must(p.chat.Write(p.Context(), sim.Post{Where: sim.Where{User: user}, Text: text})).Place
}

func field(object, name string) string {
	_, rest, _ := strings.Cut(object, `"`+name+`":"`)
	value, _, _ := strings.Cut(rest, `"`)
	return value
}

func TestEitherNodeServesAnAccountThatOnlyOneRuns(t *testing.T) {
	p := startPair(t, "")
	for i, via := range []*member{p.owner, p.other} {
		place := p.write(via, i+1, "may I?")
		p.shows(place, "Your code is")
		code := field(p.expect(via, "GET /v1/pairings", "", 200, `"code"`), "code")
		p.expect(via, "POST /v1/pairings", `{"code":"wrong"}`, 404, "no pairing code")
		sender := field(p.expect(via, "POST /v1/pairings", fmt.Sprintf(`{"code":%q}`, code), 200, "telegram"), "sender")
		p.expect(via, "DELETE /v1/pairings?channel=telegram&sender="+sender, "", 204, "")

		p.expect(via, "POST /v1/turns", `{"channel":"nowhere","chat":"1"}`, 404, "names no single account")
		p.expect(via, "POST /v1/turns", `{"channel":`, 400, "")
		p.expect(via, "GET /v1/turns/unknown", "", 404, "there is no turn")
		id := field(p.expect(via, "POST /v1/turns", fmt.Sprintf(`{"channel":"telegram","chat":%q}`, place.Chat), 201, "id"), "id")
		p.expect(via, "GET /v1/turns", "", 200, id)
		turn := "/v1/turns/" + id

		// A request of events is passed on as it arrives, and can be refused before it ends.
		body, events := io.Pipe()
		refusal := make(chan string, 1)
		go func() {
			_, answer := p.request(via, "POST "+turn+"/events", body)
			refusal <- answer
		}()
		fmt.Fprintln(events, `{"type":"text_delta","text":"This is shown while its request is open."}`)
		p.shows(place, "while its request is open")
		fmt.Fprintln(events, `{"type":"nonsense"}`)
		if answer := <-refusal; !strings.Contains(answer, `"line":2,"events":1`) {
			t.Errorf("the refusal is %s", answer)
		}
		_ = events.Close()
		p.expect(via, "POST "+turn+"/events", strings.Repeat("\n", 1<<20)+`{"type":"final"}`, 200, `"events":2`)
	}
}

func TestAHostedTenantRunsOnOneNodeAndIsServedByBoth(t *testing.T) {
	p := startPair(t, "")
	p.chat = must(telegramsim.New().Start(t.Context()))
	source := "[channels.telegram]\n"
	for key, value := range must(p.chat.Profile(t.Context())).Variants[0].Settings {
		source += fmt.Sprintf("%s = %q\n", key, value)
	}
	p.expect(p.owner, "PUT /v1/tenants/acme", fmt.Sprintf(`{"config":%q}`, source), 200, "acme")
	operator := p.token
	p.token = field(p.expect(p.owner, "POST /v1/tenants/acme/tokens", `{"scopes":["admin"]}`, 201, "token"), "token")
	await(t, "both nodes know the token", func() bool {
		status, _ := p.request(p.other, "GET /v1/me", nil)
		return status == http.StatusOK
	})
	for i, via := range []*member{p.owner, p.other} {
		place := must(p.chat.Open(t.Context(), sim.Where{User: i + 1}))
		turn := fmt.Sprintf(`{"channel":"telegram","chat":%q,"events":[{"type":"text_delta","text":"hello"}]}`, place.Chat)
		p.expect(via, "POST /v1/turns", turn, 201, "id")
		p.shows(place, "hello")
		p.expect(via, "GET /v1/turns", "", 200, fmt.Sprintf(`"total":%d`, i+1))
	}
	p.token = operator
	p.expect(p.other, "DELETE /v1/tenants/acme", "", 204, "")
}

// model answers each question with a start, and an end that waits for finish.
func model(t *testing.T, finish <-chan struct{}) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprint(w, `data: {"choices":[{"delta":{"content":"This is the start of a long reply, "}}]}`, "\n\n")
		w.(http.Flusher).Flush()
		select {
		case <-finish:
			fmt.Fprint(w, `data: {"choices":[{"delta":{"content":"and this its end."},"finish_reason":"stop"}]}`, "\n\ndata: [DONE]\n\n")
		case <-r.Context().Done():
		}
	}))
	t.Cleanup(server.Close)
	return fmt.Sprintf("dmPolicy = 'open'\n[agents.entries.main]\nprotocol = 'openai'\nbaseUrl = %q\nmodel = 'm'\n", server.URL)
}

func TestARunIsFollowedThroughEitherNode(t *testing.T) {
	p := startPair(t, model(t, nil))
	run := field(p.expect(p.owner, "POST /v1/chat.send", `{"text":"hello"}`, 201, "id"), "id")
	for _, via := range []*member{p.owner, p.other} {
		response := p.send(via, "GET /v1/runs/"+run+"/events", nil)
		lines := bufio.NewScanner(response.Body)
		for !strings.Contains(lines.Text(), "the start") {
			if !lines.Scan() {
				t.Fatal("the stream ended without its text: ", response.Status)
			}
		}
		_ = response.Body.Close()
	}
}

func TestAHandOverLetsAnAgentFinishItsReply(t *testing.T) {
	finish := make(chan struct{})
	p := startPair(t, model(t, finish))
	place := p.write(p.other, 1, "hello")
	p.shows(place, "the start")
	var stopping sync.WaitGroup
	stopping.Go(p.owner.stop)
	await(t, "the account is leaving", func() bool {
		status, _ := p.request(p.other, "DELETE /v1/pairings?channel=telegram&sender=nobody", nil)
		return status == http.StatusServiceUnavailable
	})
	close(finish)
	p.shows(place, "This is the start of a long reply, and this its end.")
	stopping.Wait()
}

func TestDoctorTriesTheStore(t *testing.T) {
	cfg, code := startServer(t), bundled{plugintest.Package(t, "../../plugins/telegram/cmd", plugin.Wasm)}
	findings := func(cfg config.Store) (all string) {
		for _, f := range must(doctor.Examine(t.Context(), save(t, []byte(storeLines(cfg))), code, true)).Findings {
			if f.Kind == doctor.KindStore {
				all += fmt.Sprintln(f.Severity, f.Message)
			}
		}
		return all
	}
	got := findings(cfg)
	for _, want := range []string{"ok NATS", "warning the server is in no cluster", "note a client cannot see sync_interval"} {
		if !strings.Contains(got, want) || strings.Contains(got, "not encrypted") {
			t.Errorf("the findings are %q, and should have %q", got, want)
		}
	}
	cfg.URL = "nats://user:a-password@127.0.0.1:no-port"
	if got := findings(cfg); !strings.HasPrefix(got, "error") || strings.Contains(got, "a-password") {
		t.Errorf("the findings are %q", got)
	}
}
