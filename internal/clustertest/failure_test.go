//go:build cluster && unix

package clustertest

import (
	"fmt"
	"net/http"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/openclawd/openclawd/host/daemon"
)

const (
	accounts, chatsPerAccount = 8, 32
	takeOverWithin            = 10 * time.Second
)

type world struct {
	*testing.T
	platform *platform
	servers  []*process
	daemons  []*process
	load     *load
}

// The daemon starts alone, on its embedded store, so that moving to a cluster is the first thing its turns live through.
func TestNothingIsLostOrDoubledWhateverFails(t *testing.T) {
	w := &world{T: t, platform: newPlatform(t, accounts)}
	program := build(t, "github.com/openclawd/openclawd/cmd/openclawd")
	var storeURL string
	w.servers, storeURL = startNATS(t)
	clustered := fmt.Sprintf("store.url = %q\n", storeURL)
	a := &api{t: t}
	for i, address := range freeAddresses(3) {
		a.urls = append(a.urls, "http://"+address)
		w.daemons = append(w.daemons, newProcess(t, fmt.Sprint("daemon ", i), clustered+w.platform.config(i), a.urls[i]+"/readyz",
			program, "serve", "--config", "config", "--state", "state", "--listen", address))
	}
	first, config := w.daemons[0], w.platform.config(0)
	first.configure(config)
	first.start()
	first.awaitHealth()
	a.token = must(daemon.StoredToken(filepath.Join(first.dir, "state")))
	w.load = startLoad(a, w.platform, chatsPerAccount)
	w.settle("starting")

	first.end(syscall.SIGTERM)
	w.command(first, "backup", "all.zip", "--state", "state")
	first.configure(clustered + config)
	w.command(first, "restore", "all.zip", "--state", "state")
	for _, d := range w.daemons {
		d.start()
	}
	w.settle("moving to the cluster")
	w.command(first, "doctor", "--online")

	w.killDaemon()
	w.pauseDaemon()

	w.servers[0].end(syscall.SIGKILL)
	w.settle("killing a NATS server")
	w.servers[0].start()
	w.servers[0].awaitHealth()

	for i, d := range w.daemons {
		owned, at := w.accountsOf(i), time.Now()
		d.end(syscall.SIGTERM)
		w.awaitTakeOver("a restart", i, owned, at)
		d.start()
		w.settle("a restart")
	}
	w.load.verify(w.platform)
}

func (w *world) command(d *process, args ...string) {
	w.Helper()
	cmd := exec.Command(d.args[0], append(args, "--config", "config")...)
	cmd.Dir = d.dir
	if output, err := cmd.CombinedOutput(); err != nil {
		w.Fatalf("%v: %v\n%s", args, err, output)
	}
}

// settle waits until every account is being written by one daemon alone, with hundreds of turns open.
func (w *world) settle(after string) {
	w.Helper()
	start := time.Now()
	for _, d := range w.daemons {
		if d.cmd != nil {
			d.awaitHealth()
		}
	}
	steady := time.Now().Add(2 * time.Second)
	await(w.T, "all accounts are busy after "+after, func() bool {
		writers := map[int]int{}
		for _, c := range w.platform.since(steady, func(c call) bool { return c.writes }) {
			if earlier, seen := writers[c.account]; seen && earlier != c.daemon {
				steady = time.Now()
				return false
			}
			writers[c.account] = c.daemon
		}
		return len(writers) == accounts && w.load.open.Load() >= 200
	})
	var listed struct{ Accounts []struct{ ID string } }
	if w.load.do(http.MethodGet, "/v1/accounts", "", "", &listed); len(listed.Accounts) != accounts {
		w.Errorf("after %s the API lists the accounts %v", after, listed.Accounts)
	}
	w.Logf("%.1fs after %s, %d turns are open; owners: %v", time.Since(start).Seconds(), after, w.load.open.Load(), w.platform.owners())
}

func (w *world) accountsOf(daemon int) (owned []int) {
	for account, owner := range w.platform.owners() {
		if owner == daemon {
			owned = append(owned, account)
		}
	}
	return owned
}

func (w *world) busiest() int {
	return slices.MaxFunc([]int{0, 1, 2}, func(a, b int) int { return len(w.accountsOf(a)) - len(w.accountsOf(b)) })
}

// awaitTakeOver measures until another daemon has written to the platform for each of the accounts.
func (w *world) awaitTakeOver(cause string, from int, owned []int, at time.Time) {
	w.Helper()
	for _, account := range owned {
		var calls []call
		await(w.T, "an account is taken over after "+cause, func() bool {
			calls = w.platform.since(at, func(c call) bool { return c.account == account && c.daemon != from && c.writes })
			return len(calls) > 0
		})
		took := calls[0].at.Sub(at)
		w.Logf("after %s, daemon %d took over account %d in %.1fs", cause, calls[0].daemon, account, took.Seconds())
		if took > takeOverWithin {
			w.Errorf("that is more than %v", takeOverWithin)
		}
	}
}

// stall returns once a daemon has calls that the platform has carried out and not answered, and is
// starting no more. Whoever takes over cannot know what became of them.
func (w *world) stall(victim int) (release func()) {
	release = w.platform.withhold(victim)
	quiet := time.Now().Add(3 * time.Second)
	await(w.T, "the daemon has no call left to start", func() bool {
		recent := w.platform.since(time.Now().Add(-300*time.Millisecond), func(c call) bool { return c.daemon == victim })
		return time.Now().After(quiet) && len(recent) == 0
	})
	return release
}

func (w *world) killDaemon() {
	victim := w.busiest()
	owned := w.accountsOf(victim)
	release, at := w.stall(victim), time.Now()
	w.daemons[victim].end(syscall.SIGKILL)
	release()
	w.awaitTakeOver("a kill", victim, owned, at)
	w.daemons[victim].start()
	w.settle("a kill")
}

func (w *world) signalServers(s syscall.Signal) {
	for _, server := range w.servers {
		server.signal(s)
	}
}

func (w *world) pauseDaemon() {
	victim := w.busiest()
	d, owned := w.daemons[victim], w.accountsOf(victim)
	release, at, joins := w.stall(victim), time.Now(), d.logged("joined the cluster")
	d.signal(syscall.SIGSTOP)
	w.awaitTakeOver("a pause", victim, owned, at)
	release()

	// It wakes to answers, overdue timers and waiting requests. Until it has joined anew, it owns nothing.
	// NATS is silent at first, so that only its own clock can tell it so.
	w.signalServers(syscall.SIGSTOP)
	woken := time.Now()
	d.signal(syscall.SIGCONT)
	time.Sleep(1500 * time.Millisecond)
	w.signalServers(syscall.SIGCONT)
	var calls []call
	await(w.T, "the paused daemon has joined again", func() bool {
		sofar := w.platform.since(woken, func(c call) bool { return c.daemon == victim })
		if d.logged("joined the cluster") > joins {
			return true
		}
		calls = sofar
		return false
	})
	if len(calls) > 0 {
		w.Errorf("the paused daemon made %d calls on waking: %v", len(calls), calls)
	}
	w.settle("a pause")
}
