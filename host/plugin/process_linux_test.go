package plugin_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/openclawd/openclawd/abi"
	"github.com/openclawd/openclawd/host/plugin"
	"github.com/openclawd/openclawd/host/plugin/plugintest"
)

func listen(t *testing.T, network, address string) string {
	listener, err := net.Listen(network, address)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	return listener.Addr().String()
}

// asCommand turns a package's executable into a command with these arguments.
func asCommand(t *testing.T, p *plugin.Package, args ...string) *plugin.Package {
	path := filepath.Join(t.TempDir(), "plugin")
	equal(t, os.WriteFile(path, p.Native, 0o700), nil)
	p.Native, p.Command = nil, append([]string{path}, args...)
	return p
}

func TestAPluginReachesNoFileSocketOrProcess(t *testing.T) {
	t.Setenv("BOT_TOKEN", "hunter2")
	dir := t.TempDir()
	file := filepath.Join(dir, "secret")
	equal(t, os.WriteFile(file, []byte("hunter2"), 0o600), nil)
	packets, err := net.ListenPacket("udp", "127.0.0.1:0")
	equal(t, err, nil)
	defer packets.Close()
	native := asCommand(t, probe(t, plugin.Process))

	fileAttempts := [][2]string{{"read", file}, {"write", filepath.Join(dir, "new")}, {"chmod", file}}
	attempts := append([][2]string{
		{"read", fmt.Sprintf("/proc/%d/environ", os.Getpid())},
		{"tcp", listen(t, "tcp", "127.0.0.1:0")},
		{"udp", packets.LocalAddr().String()},
		{"unix", listen(t, "unix", filepath.Join(dir, "s"))},
		{"signal", ""},
		{"fork", native.Command[0]},
	}, fileAttempts...)
	expect := func(a account, attempts [][2]string, want abi.Outcome) {
		for _, attempt := range attempts {
			if result := a.do(attempt[0], attempt[1]); result.Outcome != want {
				t.Errorf("%s: got %v %q, want %v", attempt, result.Outcome, result.Detail, want)
			}
		}
		equal(t, strings.Contains(a.ask("environment"), "hunter2"), false)
	}
	loader := plugintest.Loader(t)
	expect(open(t, loader, native, ""), attempts, abi.Outcome_OUTCOME_REFUSED)
	expect(open(t, loader, probe(t, plugin.Wasm), ""), fileAttempts, abi.Outcome_OUTCOME_REFUSED)

	// Each attempt would have worked, were it not for the confinement.
	loader.PretendUnconfinable()
	expect(open(t, loader, native, ""), attempts, abi.Outcome_OUTCOME_DONE)
}

func TestTheHostDialsOnlyThePrivateSocket(t *testing.T) {
	elsewhere := map[string]string{"tcp": listen(t, "tcp", "127.0.0.1:0"), "unix": listen(t, "unix", filepath.Join(t.TempDir(), "s"))}
	for network, address := range elsewhere {
		liar := asCommand(t, plugintest.Package(t, "testdata/liar", plugin.Process), network, address)
		_, err := open(t, plugintest.Loader(t), liar, "").try("", "")
		failsWith(t, err, "offered the address")
	}
}

func TestAProcessThatHangsIsReplaced(t *testing.T) {
	t.Parallel()
	a := open(t, plugintest.Loader(t), probe(t, plugin.Process), "back")
	_, err := a.try("sleep", "")
	failsWith(t, err, "did not answer")
	equal(t, a.ask("greet"), "back")
}

func TestAProcessThatSpinsBetweenOperationsIsReplaced(t *testing.T) {
	t.Parallel()
	a := open(t, plugintest.Loader(t), probe(t, plugin.Process), "back")
	a.do("spin later", "")
	eventually(t, "it is stopped", func() bool { return a.Stats().Restarts == 1 })
	equal(t, a.ask("greet"), "back")
}

func TestAProcessDiesWithItsHost(t *testing.T) {
	if os.Getenv("ACT_AS_HOST") != "" {
		a := open(t, plugintest.Loader(t), probe(t, plugin.Process), "")
		pid := a.ask("pid")
		a.do("linger", "")
		fmt.Println(pid)
		_, _ = io.Copy(io.Discard, os.Stdin)
		return
	}
	t.Parallel()
	host := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	host.Env = append(os.Environ(), "ACT_AS_HOST=1")
	_, _ = host.StdinPipe()
	stdout, _ := host.StdoutPipe()
	equal(t, host.Start(), nil)
	pid, _ := bufio.NewReader(stdout).ReadString('\n')
	running := func() bool {
		status, err := os.ReadFile("/proc/" + strings.TrimSpace(pid) + "/status")
		return err == nil && !strings.Contains(string(status), "zombie")
	}
	equal(t, running(), true)
	equal(t, host.Process.Kill(), nil)
	_ = host.Wait()
	eventually(t, "the plugin is gone", func() bool { return !running() })
}
