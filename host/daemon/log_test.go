package daemon

import (
	"errors"
	"log/slog"
	"strings"
	"testing"

	"github.com/openclawd/openclawd/host/config"
)

func configWith(log config.Log, secret string) *config.Config {
	return &config.Config{Log: log, Tenants: []*config.Tenant{{}, {Secrets: []string{secret}}}}
}

func TestNoPartOfALineHoldsASecretEvenAfterItsRotation(t *testing.T) {
	for _, json := range []bool{false, true} {
		var written strings.Builder
		settings := config.Log{Level: "info", JSON: json}
		log, output := newLog(&written, configWith(settings, `first"secret`))
		output.learnSecrets(configWith(settings, "second-secret"))
		for _, secret := range []string{`first"secret`, "second-secret"} {
			log.With("with", secret).Warn("in "+secret, "error", errors.New(secret), slog.Group("group", "list", []string{secret}), "count", 3)
		}
		if text := written.String(); strings.Contains(text, "secret") || strings.Count(text, "WARN") != 2 {
			t.Errorf("the log is:\n%s", text)
		}
	}
}

func TestAReloadChangesTheLevel(t *testing.T) {
	var written strings.Builder
	log, output := newLog(&written, configWith(config.Log{Level: "warn"}, "a-secret"))
	log.Info("before")
	output.setLevel(configWith(config.Log{Level: "debug"}, "a-secret"))
	log.Debug("after")
	if text := written.String(); strings.Contains(text, "before") || !strings.Contains(text, "after") {
		t.Errorf("the log is:\n%s", text)
	}
}
