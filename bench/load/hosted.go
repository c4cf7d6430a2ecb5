package main

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
)

// platforms serves a platform for each tenant, under the tenant's name.
type platforms struct {
	*httptest.Server
	byTenant sync.Map // of http.Handler
}

func newPlatforms() *platforms {
	p := &platforms{}
	p.Server = httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		platform, _ := p.byTenant.Load(strings.Split(r.URL.Path, "/")[1])
		platform.(http.Handler).ServeHTTP(out, r)
	}))
	return p
}

// serve gives a tenant its platform, and returns the address.
func (p *platforms) serve(tenant string, platform http.Handler) string {
	p.byTenant.Store(tenant, platform)
	return p.URL + "/" + tenant
}

// service is a daemon whose tenants are made at run time.
type service struct {
	*daemon
	platforms *platforms
}

func withService(measure func(service) error) error {
	p := newPlatforms()
	defer p.Close()
	config := fmt.Sprintf("hosting = { keys = [%q], allowAddresses = ['127.0.0.1/32'] }", rand.Text()+rand.Text())
	return withDaemon(config, func(d *daemon) error { return measure(service{d, p}) })
}

// add makes a tenant.
func (s service) add(name string, bots int, platform http.Handler, quotas object) error {
	url := s.platforms.serve(name, platform)
	config := []byte(agentConfig(url, "openai") + telegramConfig(url))
	for i := range bots {
		config = fmt.Appendf(config, "accounts.bot%d.botToken = '%[1]d:not-a-real-token'\n", i+1)
	}
	_, err := s.call("PUT /v1/tenants/"+name, object{"config": string(config), "quotas": quotas})
	return err
}
