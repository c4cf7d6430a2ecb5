//go:build cluster && unix

package clustertest

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

const patience = time.Minute

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func await(t *testing.T, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !condition(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("waited in vain until ", what)
		}
	}
}

func build(t *testing.T, pkg string) string {
	program := filepath.Join(t.TempDir(), "program")
	if output, err := exec.Command("go", "build", "-o", program, pkg).CombinedOutput(); err != nil {
		t.Fatalf("building %s: %v\n%s", pkg, err, output)
	}
	return program
}

// freeAddresses are distinct, since all are held until the last is found.
func freeAddresses(count int) (addresses []string) {
	for range count {
		listener := must(net.Listen("tcp", "127.0.0.1:0"))
		defer listener.Close()
		addresses = append(addresses, listener.Addr().String())
	}
	return addresses
}

// process is a program that can be started again and again. Its log is shown if the test fails.
type process struct {
	t      *testing.T
	dir    string
	args   []string
	health string
	log    *os.File
	cmd    *exec.Cmd
}

func newProcess(t *testing.T, name, config, health string, args ...string) *process {
	p := &process{t: t, dir: t.TempDir(), args: args, health: health}
	p.log = must(os.Create(filepath.Join(p.dir, "log")))
	p.configure(config)
	t.Cleanup(func() {
		p.end(syscall.SIGKILL)
		if log := must(os.ReadFile(p.log.Name())); t.Failed() {
			t.Logf("the log of %s ends:\n%s", name, log[max(0, len(log)-6000):])
		}
	})
	return p
}

func (p *process) configure(config string) {
	if err := os.WriteFile(filepath.Join(p.dir, "config"), []byte(config), 0o600); err != nil {
		p.t.Fatal(err)
	}
}

func (p *process) start() {
	p.cmd = exec.Command(p.args[0], p.args[1:]...)
	p.cmd.Dir, p.cmd.Stdout, p.cmd.Stderr = p.dir, p.log, p.log
	if err := p.cmd.Start(); err != nil {
		p.t.Fatal(err)
	}
}

func (p *process) awaitHealth() {
	p.t.Helper()
	await(p.t, p.health+" answers", func() bool {
		response, err := client.Get(p.health)
		return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
	})
}

func (p *process) signal(s syscall.Signal) { _ = p.cmd.Process.Signal(s) }

func (p *process) end(s syscall.Signal) {
	if p.cmd == nil {
		return
	}
	p.signal(s)
	if err := p.cmd.Wait(); err != nil && s == syscall.SIGTERM {
		p.t.Errorf("%s did not end well: %v", p.args[0], err)
	}
	p.cmd = nil
}

func (p *process) logged(text string) int {
	return strings.Count(string(must(os.ReadFile(p.log.Name()))), text)
}

// startNATS returns three servers as a cluster, and their URLs as store.url takes them.
func startNATS(t *testing.T) (servers []*process, storeURL string) {
	program, addresses := build(t, "github.com/nats-io/nats-server/v2"), freeAddresses(9)
	clients, routes, monitors := addresses[:3], addresses[3:6], addresses[6:]
	for i := range 3 {
		config := fmt.Sprintf(`
			server_name: n%d, listen: %q, http: %q, max_payload: 4MB
			authorization { user: openclawd, password: a-test-password }
			jetstream { store_dir: data, sync_interval: always }
			cluster { name: test, listen: %q, routes: ["nats://%s"] }
		`, i, clients[i], monitors[i], routes[i], strings.Join(routes, `", "nats://`))
		servers = append(servers, newProcess(t, fmt.Sprint("NATS ", i), config, "http://"+monitors[i]+"/healthz", program, "-c", "config"))
		servers[i].start()
	}
	for _, server := range servers {
		server.awaitHealth()
	}
	const scheme = "nats://openclawd:a-test-password@"
	return servers, scheme + strings.Join(clients, ","+scheme)
}
