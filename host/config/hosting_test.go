package config_test

import (
	"strings"
	"testing"

	"github.com/openclawd/openclawd/host/config"
)

func TestAHostedConfigIsLiteral(t *testing.T) {
	t.Setenv("PRIVATE", "the operator's")
	c := parse(t, "hosting.allowAddresses = ['10.2.0.0/16']", options(t, map[string]string{"PRIVATE": "the operator's"}))
	tenant, err := c.Hosted("acme", []byte("\ufeff[channels.edits]\r\nbotToken = '${PRIVATE}'\r\n"), config.Quotas{})
	if err != nil {
		t.Fatal(err)
	}
	a := tenant.Accounts[0]
	same(t, "the account", []string{a.Values["botToken"], a.Runtime, a.Fence.Allow[0].String()}, []string{"${PRIVATE}", "wasm", "10.2.0.0/16"})
}

func TestAHostedConfigCannotReachIntoTheMachine(t *testing.T) {
	const agent = "[agents.entries.a]\nbaseUrl = 'https://example.com'\n"
	file := "{ file = '" + write(t, t.TempDir(), "secret", "the operator's") + "' }"
	c := parse(t, "", options(t, nil))
	for source, want := range map[string]string{
		"channels.edits.botToken = " + file:          "the daemon's files",
		"redact = [" + file + "]":                    "the daemon's files",
		agent + "headers.X = " + file:                "the daemon's files",
		"mediaDirs = ['.']":                          "the daemon's files",
		agent + "dir = '.'":                          "the daemon's files",
		agent + "protocol = 'acp'":                   "cannot run commands",
		agent + "command = ['true']":                 "cannot run commands",
		edits + "runtime = 'process'":                "run as WASM",
		"channels.external.botToken = 'x'":           `there is no plugin "external"`,
		"token = 'a-token-of-its-choice'":            "not for a hosted tenant",
		"store.url = 'nats://example.com'":           "unknown key",
		edits + "mediaMaxMb = 20.5":                  "cannot raise",
		edits + "mediaMaxMb = 21":                    "cannot raise",
		"[tenants.other]":                            "unknown key",
		"[":                                          "not valid TOML",
		strings.Repeat("#", config.MaxHostedBytes+1): "larger than",
	} {
		if _, err := c.Hosted("acme", []byte(source), config.Quotas{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80s gives %v, want %q", source, err, want)
		}
	}
	allowing := parse(t, "hosting.plugins = ['external']", options(t, nil))
	if _, err := allowing.Hosted("acme", []byte("channels.external.botToken = 'x'"), config.Quotas{}); err != nil {
		t.Error(err)
	}
}

func TestTheTermsOfHostingAreChecked(t *testing.T) {
	for source, want := range map[string]string{
		"hosting.keys = ['short']":         "shorter than 32",
		"hosting.allowAddresses = ['lan']": "not a range",
	} {
		if found := problems(t, source, options(t, nil)); !strings.Contains(found.Error(), want) {
			t.Errorf("%s gives %v", source, found)
		}
	}
}
