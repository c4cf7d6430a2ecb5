package main

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

const botToken = "1:not-a-real-token"

// agentConfig is the table of an agent in the world at url. More of its keys can follow.
func agentConfig(url, protocol string) string {
	const table = "\n[agents.entries.main]\nprotocol = %q\n"
	if url += "/model/" + protocol; protocol == "acp" {
		return fmt.Sprintf(table+"command = [%q, 'as-acp', %q]\n", protocol, self(), url)
	}
	return fmt.Sprintf(table+"baseUrl = %q\nmodel = 'load'\n", protocol, url)
}

// telegramConfig is the table of a channel in the world at url. More of its keys can follow.
func telegramConfig(url string) string {
	return fmt.Sprintf("\n[channels.telegram]\napiRoot = %q\ndmPolicy = 'open'\naccountRateLimit = 1_000_000\n", url)
}

func tokenKey(token string) string { return fmt.Sprintf("botToken = %q\n", token) }

// daemon is openclawd with a folder of its own, and a client of its API.
type daemon struct {
	*child
	dir, token, url string
}

var client = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 128}}

func newDaemon(dir string) *daemon { return &daemon{dir: dir, token: rand.Text()} }

// withDaemon runs a measurement against a new daemon.
func withDaemon(config string, measure func(*daemon) error) error {
	return inFolder(func(dir string) error {
		d := newDaemon(dir)
		if err := d.configure(config); err != nil {
			return err
		}
		defer func() {
			if d.child != nil {
				d.kill()
			}
		}()
		if err := d.start(); err != nil {
			return err
		}
		return measure(d)
	})
}

func (d *daemon) configFile() string { return filepath.Join(d.dir, "openclawd.toml") }
func (d *daemon) stateDir() string   { return filepath.Join(d.dir, "state") }

// configure replaces the config file, which a running daemon notices.
func (d *daemon) configure(config string) error {
	draft := filepath.Join(d.dir, "draft")
	if err := os.WriteFile(draft, fmt.Appendf(nil, "log.level = 'error'\napi.token = %q\n%s", d.token, config), 0o600); err != nil {
		return err
	}
	return os.Rename(draft, d.configFile())
}

func (d *daemon) command() *exec.Cmd {
	return exec.Command(binary, "serve", "--config", d.configFile(), "--state", d.stateDir(), "--listen", "127.0.0.1:0")
}

func (d *daemon) start() (err error) {
	contact := filepath.Join(d.stateDir(), "daemon.json")
	_ = os.Remove(contact) // a killed daemon leaves it
	if d.child, err = launch(d.command()); err != nil {
		return err
	}
	return d.until("the daemon serves", func() bool {
		data, _ := os.ReadFile(contact)
		d.url = gjson.GetBytes(data, "url").String()
		return d.url != ""
	})
}

type object = map[string]any

// call makes a request as the default tenant, and returns the answer's text.
func (d *daemon) call(route string, body object) (string, error) {
	return d.callAs(d.token, route, body)
}

func (d *daemon) callAs(token, route string, body object) (string, error) {
	var encoded []byte
	if body != nil {
		encoded, _ = json.Marshal(body)
	}
	return d.send(token, route, encoded)
}

func (d *daemon) send(token, route string, body []byte) (string, error) {
	method, path, _ := strings.Cut(route, " ")
	request, err := http.NewRequest(method, d.url+path, bytes.NewReader(body))
	if err != nil {
		return "", err
	}
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := client.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if response.StatusCode >= http.StatusBadRequest {
		err = fmt.Errorf("%s: %s", route, answer)
	}
	return string(answer), err
}

// timeRoutes notes the median time of each request.
func (d *daemon) timeRoutes(note noter, routes ...string) error {
	for _, route := range routes {
		var times []time.Duration
		for range 5 {
			began := time.Now()
			if _, err := d.call(route, nil); err != nil {
				return err
			}
			times = append(times, time.Since(began))
		}
		note("`"+route+"`", ms(median(times)))
	}
	return nil
}
