package main

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/tidwall/gjson"
)

const (
	launchers = "bench/peers"
	nodeMajor = 24
)

// peers are others' bots, installed from the package.json among the launchers.
type peers struct{ dir, node string }

// version returns an installed package's, or why it cannot be run.
func (p peers) version(name string) (string, error) {
	var major int
	printed, _ := exec.Command(p.node, "--version").Output()
	if _, err := fmt.Sscanf(string(printed), "v%d", &major); err != nil || major < nodeMajor {
		return "", fmt.Errorf("it needs Node %d or later, which -node can name", nodeMajor)
	}
	manifest, err := os.ReadFile(filepath.Join(p.dir, "node_modules", name, "package.json"))
	if err != nil {
		return "", fmt.Errorf("it is not installed in %s: run npm install in %s, or name another folder with -peers", p.dir, launchers)
	}
	return gjson.GetBytes(manifest, "version").Str, nil
}

// command runs Node in a folder that has a launcher and the packages, and is all that it knows of this machine.
func (p peers) command(url, dir, launcher string, args ...string) (*exec.Cmd, error) {
	modules, err := filepath.Abs(filepath.Join(p.dir, "node_modules"))
	if err != nil {
		return nil, err
	}
	if err := os.Symlink(modules, filepath.Join(dir, "node_modules")); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	source, err := os.ReadFile(filepath.Join(launchers, launcher))
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(p.node, args...)
	cmd.Dir = dir
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "TMPDIR=" + dir, "NODE_ENV=production",
		"NODE_COMPILE_CACHE=" + filepath.Join(modules, ".cache", "compiled"),
		"WORLD_URL=" + url, "TELEGRAM_BOT_TOKEN=" + botToken,
	}
	return cmd, os.WriteFile(filepath.Join(dir, launcher), source, 0o600)
}

func (p peers) chatSDK() (bot, error) {
	version, err := p.version("chat")
	return bot{title: "Chat SDK " + version, command: func(url, dir string) (*exec.Cmd, error) {
		return p.command(url, dir, "chatsdk.mts", "chatsdk.mts")
	}}, err
}

// openClaw has its tools off, and all that would call anything but the world.
func (p peers) openClaw() (bot, error) {
	version, err := p.version("openclaw")
	return bot{title: "OpenClaw " + version, command: func(url, dir string) (*exec.Cmd, error) {
		port, err := freePort()
		if err != nil {
			return nil, err
		}
		cmd, err := p.command(url, dir, "openclaw.json", "node_modules/openclaw/openclaw.mjs", "gateway", "run", "--port", port)
		if err != nil {
			return nil, err
		}
		cmd.Env = append(cmd.Env, "OPENCLAW_CONFIG_PATH="+filepath.Join(dir, "openclaw.json"), "GATEWAY_TOKEN="+rand.Text(), "DO_NOT_TRACK=1")
		for _, off := range []string{"NO_RESPAWN", "NO_AUTO_UPDATE", "DISABLE_BONJOUR", "SKIP_CRON", "SKIP_CANVAS_HOST", "SKIP_GMAIL_WATCHER"} {
			cmd.Env = append(cmd.Env, "OPENCLAW_"+off+"=1")
		}
		return cmd, nil
	}}, err
}

func freePort() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	defer listener.Close()
	_, port, err := net.SplitHostPort(listener.Addr().String())
	return port, err
}
