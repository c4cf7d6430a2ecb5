package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/shirou/gopsutil/v4/process"
	"github.com/tidwall/gjson"
)

// pollTime is how long Telegram holds a poll.
const pollTime = 50 * time.Second

const serviceConfig = `
log.level = "error"
api.token = %q
hosting = { keys = [%q], allowAddresses = ["127.0.0.1/32"] }
`

const tenantConfig = `
agents.entries.main = { baseUrl = %[1]q, model = "load" }

[channels.telegram]
apiRoot = %[1]q
dmPolicy = "open"
accountRateLimit = 1_000_000
`

// service is a daemon with hosted tenants, each of which has a platform under its name.
type service struct {
	binary, dir, token string
	server             *httptest.Server
	platforms          sync.Map // of http.Handler

	cmd   *exec.Cmd
	meter *process.Process
	url   string
}

var client = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: flooders}}

func newService(binary string) (_ *service, err error) {
	s := &service{binary: binary, token: rand.Text()}
	if s.dir, err = os.MkdirTemp("", "openclawd-load-"); err != nil {
		return nil, err
	}
	s.server = httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), pollTime)
		defer cancel()
		platform, _ := s.platforms.Load(strings.Split(r.URL.Path, "/")[1])
		platform.(http.Handler).ServeHTTP(out, r.WithContext(ctx))
	}))
	config := fmt.Appendf(nil, serviceConfig, s.token, rand.Text()+rand.Text())
	return s, os.WriteFile(filepath.Join(s.dir, "openclawd.toml"), config, 0o600)
}

// measureHosted runs a measurement against a new service.
func measureHosted(binary string, measure func(*service) error) {
	s, err := newService(binary)
	if err != nil {
		log.Fatal(err)
	}
	if err = s.start(); err == nil {
		err = measure(s)
	}
	s.stop()
	s.server.Close()
	if err := errors.Join(err, os.RemoveAll(s.dir)); err != nil {
		log.Fatal(err)
	}
}

func (s *service) start() error {
	contact := filepath.Join(s.dir, "state", "daemon.json")
	_ = os.Remove(contact) // a killed daemon leaves it
	s.cmd = exec.Command(s.binary, "serve", "--config", filepath.Join(s.dir, "openclawd.toml"),
		"--state", filepath.Dir(contact), "--listen", "127.0.0.1:0")
	s.cmd.Stderr = os.Stderr
	if err := s.cmd.Start(); err != nil {
		return err
	}
	s.meter = &process.Process{Pid: int32(s.cmd.Process.Pid)}
	return until("the daemon serves", func() bool {
		data, _ := os.ReadFile(contact)
		s.url = gjson.GetBytes(data, "url").String()
		return s.url != ""
	})
}

func (s *service) stop() {
	if s.cmd.Process != nil {
		_ = s.cmd.Process.Kill()
		_ = s.cmd.Wait()
	}
}

func until(what string, holds func() bool) error {
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(sampleEvery) {
		if time.Now().After(deadline) {
			return fmt.Errorf("waited in vain until %s", what)
		}
	}
	return nil
}

type object = map[string]any

func (s *service) call(token, route string, body object) (gjson.Result, error) {
	method, path, _ := strings.Cut(route, " ")
	var encoded []byte
	if body != nil {
		encoded, _ = json.Marshal(body)
	}
	request, err := http.NewRequest(method, s.url+path, bytes.NewReader(encoded))
	if err != nil {
		return gjson.Result{}, err
	}
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := client.Do(request)
	if err != nil {
		return gjson.Result{}, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if response.StatusCode >= http.StatusBadRequest {
		err = fmt.Errorf("%s: %s", route, answer)
	}
	return gjson.ParseBytes(answer), err
}

// add makes a tenant.
func (s *service) add(name string, bots int, platform http.Handler, quotas object) error {
	s.platforms.Store(name, platform)
	config := fmt.Appendf(nil, tenantConfig, s.server.URL+"/"+name)
	for i := range bots {
		config = fmt.Appendf(config, "accounts.bot%d.botToken = '%[1]d:not-a-real-token'\n", i+1)
	}
	_, err := s.call(s.token, "PUT /v1/tenants/"+name, object{"config": string(config), "quotas": quotas})
	return err
}
