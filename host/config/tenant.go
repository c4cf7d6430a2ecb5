package config

import (
	"fmt"
	"net"
	"slices"
	"time"

	"github.com/BurntSushi/toml"

	"github.com/openclawd/openclawd/host/config/internal/tomldoc"
	"github.com/openclawd/openclawd/host/config/keys"
)

const minTokenLength = 16

// tenant reads the agents and channels of the tenant whose own keys are given.
func (l *loader) tenant(name string, own *layer, tokenKey string) {
	v := view{layers: []*layer{own}}
	t := &Tenant{
		Name:        name,
		Token:       v.text(tokenKey),
		MediaDirs:   v.list("mediaDirs"),
		Agents:      map[string]*Agent{},
		agentLayers: map[string]*layer{},
		channels:    map[string]*channelTables{},
	}
	if t.Token != "" {
		l.claim("token "+t.Token, v.written(tokenKey).place, "a token decides the tenant, so give each its own")
		if len(t.Token) < minTokenLength && !isLoopback(l.config.API.Listen) {
			l.warn(Advice, v.written(tokenKey).place, "is short enough to guess, and api.listen is open to other machines",
				"use one from `openssl rand -hex 16`")
		}
	}
	l.agents(t, tomldoc.Join(own.path, "agents"))
	for id, path := range l.tables(tomldoc.Join(own.path, "channels")) {
		l.checkName(path)
		l.channel(t, id, path)
	}
	l.judge(t)

	secrets := slices.DeleteFunc(append(l.secrets, v.list("redact")...), func(secret string) bool { return secret == "" })
	slices.Sort(secrets)
	t.Secrets, l.secrets = slices.Compact(secrets), nil
	l.config.Tenants = append(l.config.Tenants, t)
}

func isLoopback(listen string) bool {
	host, _, _ := net.SplitHostPort(listen)
	return host == "localhost" || net.ParseIP(host).IsLoopback()
}

// claim reports the second use of credentials that only one place may have.
func (l *loader) claim(credentials string, place Place, fix string) {
	if first, taken := l.credentials[credentials]; taken {
		l.report(Invalid, place, "has the same credentials as "+first.Key, fix)
		return
	}
	l.credentials[credentials] = place
}

func (l *loader) agents(t *Tenant, path toml.Key) {
	table := l.tableAt(path)
	if table["list"] != nil {
		l.report(Invalid, l.place(tomldoc.Join(path, "list")), "this old key is no longer read, and its entries lack ids of their own",
			fmt.Sprintf("write each as [%s.<name>]", tomldoc.Join(path, "entries")))
		delete(table, "list")
	}
	l.layer(0, &keys.Shape{}, path, table, "defaults", "entries") // reports any other key
	defaults := tomldoc.Join(path, "defaults")
	t.defaults = l.layer(keys.AgentDefaults, defaultsShape, defaults, l.tableAt(defaults))
	for name, path := range l.tables(tomldoc.Join(path, "entries")) {
		own := l.layer(keys.Agent, agentShape, path, l.tableAt(path))
		t.agentLayers[name] = own
		t.Agents[name] = l.agent(name, own, t.defaults)
	}
}

func (l *loader) agent(name string, own, defaults *layer) *Agent {
	v := view{layers: []*layer{own, defaults}}
	agent := &Agent{
		Name:            name,
		Protocol:        v.text("protocol"),
		BaseURL:         v.text("baseUrl"),
		APIKey:          v.text("apiKey"),
		Headers:         typed[map[string]string](v, "headers"),
		Model:           v.text("model"),
		Command:         v.list("command"),
		Dir:             v.text("dir"),
		Env:             typed[map[string]string](v, "env"),
		SystemPrompt:    v.text("systemPrompt"),
		MaxTokens:       v.integer("maxTokens"),
		HistoryTurns:    v.integer("historyTurns"),
		IdleTimeout:     typed[time.Duration](v, "idleTimeout"),
		Timeout:         typed[time.Duration](v, "timeout"),
		RetryAfterCrash: v.flag("retryAfterCrash"),
	}
	required := keys.Named("baseUrl")
	if v.isCommand() {
		required = keys.Named("command")
	}
	l.require(v, required, own.path)
	l.judgeOwn(own)
	return agent
}

func (v view) isCommand() bool { return v.text("protocol") == "acp" }

// require reports a key that is absent or empty where it is needed.
func (l *loader) require(v view, key *keys.Key, table toml.Key) {
	e := v.find(key)
	switch {
	case e == nil && key.Default == nil:
		l.report(Missing, l.place(tomldoc.Join(table, key.Name)), "is required", expected(key, key.Type))
	case e != nil && isEmpty(e.value):
		l.report(Missing, e.place, "is empty", expected(key, key.Type))
	}
}

func isEmpty(value any) bool {
	list, isList := value.([]string)
	return value == "" || isList && len(list) == 0
}
