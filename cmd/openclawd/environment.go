package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/openclawd/openclawd/host/catalog"
)

const defaultConfigFile = "openclawd.toml"

// environment is what every command has: the flags that all take, and the standard streams.
type environment struct {
	ConfigFile string `name:"config" env:"OPENCLAWD_CONFIG" placeholder:"FILE" help:"The config. Default: ./openclawd.toml if it exists."`

	stdin          io.Reader
	stdout, stderr io.Writer
}

// configFile is empty for the built-in config.
func (e *environment) configFile() string {
	if _, err := os.Stat(defaultConfigFile); e.ConfigFile == "" && err == nil {
		return defaultConfigFile
	}
	return e.ConfigFile
}

// loadOffline reads the config for a command that needs no secrets.
func (e *environment) loadOffline() (*catalog.Loaded, error) {
	return catalog.Load(e.configFile(), bundled{}, true)
}

func (e *environment) printJSON(value any) error {
	encoder := json.NewEncoder(e.stdout)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// stateFlag is for the daemon, and for the commands that need to find it.
type stateFlag struct {
	State string `env:"OPENCLAWD_STATE" placeholder:"DIR" help:"The state directory. Default: ~/.local/state/openclawd."`
}

func (f stateFlag) stateDir() (string, error) {
	if f.State != "" {
		return f.State, nil
	}
	if root := os.Getenv("XDG_STATE_HOME"); root != "" {
		return filepath.Join(root, "openclawd"), nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", usageError{fmt.Errorf("%w, so give --state", err)}
	}
	return filepath.Join(home, ".local", "state", "openclawd"), nil
}
