package process

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/openclawd/openclawd/host/plugin/confine"
)

// child is go-plugin's runner. Unlike the stock one it gives the process no standard input, dials
// only its private socket, and has it die with the host.
type child struct {
	guest     *Guest
	command   []string
	confined  bool
	output    io.Writer
	env       []string
	socketDir string
	temporary string // the executable, if it was written for this start

	pid       int
	handshake io.ReadCloser
	exited    chan struct{} // nil if it never started
	lastCPU   atomic.Int64
}

func (c *child) Start(context.Context) error {
	cmd, err := c.prepare()
	if err != nil {
		return err
	}
	stdout, stdoutEnd := io.Pipe()
	handshake, handshakeEnd := io.Pipe()
	cmd.Stdout, cmd.Stderr, c.handshake = stdoutEnd, c.output, handshake

	started, exited := make(chan error), make(chan struct{})
	go func() {
		// The death signal comes when the thread that started the child ends, so this one is kept.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		if started <- err; err != nil {
			return
		}
		_ = cmd.Wait() // the state says more
		c.lastCPU.Store(int64(cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()))
		c.guest.stop(fmt.Errorf("its process ended (%v)", cmd.ProcessState))
		stdoutEnd.Close()
		close(exited)
	}()
	if err := <-started; err != nil {
		return err
	}
	c.pid, c.exited = cmd.Process.Pid, exited
	go c.splitStdout(stdout, handshakeEnd)
	go c.guest.watch()
	return nil
}

func (c *child) prepare() (cmd *exec.Cmd, err error) {
	if c.confined {
		if cmd, err = confine.Command(c.guest.ctx, c.socketDir, c.command); err != nil {
			return nil, err
		}
	} else {
		cmd = exec.CommandContext(c.guest.ctx, c.command[0], c.command[1:]...)
	}
	// An adapter does one thing at a time, and further threads would only spin.
	cmd.Env = append([]string{"GOMAXPROCS=1"}, c.env...)
	cmd.Dir, cmd.SysProcAttr = filepath.Dir(c.socketDir), processAttributes()
	cmd.WaitDelay = time.Second // an unconfined child's own children may hold its output open
	return cmd, nil
}

// splitStdout gives go-plugin the first line, and the log the rest.
func (c *child) splitStdout(stdout io.Reader, handshake io.WriteCloser) {
	reader := bufio.NewReader(stdout)
	if line, _ := reader.ReadSlice('\n'); len(line) > 0 {
		_, _ = handshake.Write(line)
	}
	handshake.Close()
	_, _ = io.Copy(c.output, reader)
}

// removeFiles runs as soon as the host has connected. The child is then left with nowhere to write,
// and a host that is killed leaves nothing behind.
func (c *child) removeFiles() {
	_ = os.RemoveAll(c.socketDir)
	_ = os.RemoveAll(c.temporary)
}

// PluginToHost checks the address that the child printed. go-plugin has no Unix sockets on Windows.
func (c *child) PluginToHost(network, address string) (string, string, error) {
	private := network == "unix" && address == filepath.Join(c.socketDir, filepath.Base(address))
	if runtime.GOOS == "windows" {
		port, err := netip.ParseAddrPort(address)
		private = network == "tcp" && err == nil && port.Addr().IsLoopback()
	}
	if !private {
		return "", "", fmt.Errorf("it offered the address %.100q, which is not in PLUGIN_UNIX_SOCKET_DIR", address)
	}
	return network, address, nil
}

func (*child) HostToPlugin(string, string) (string, string, error) {
	return "", "", errors.ErrUnsupported
}

func (c *child) Wait(context.Context) error {
	if c.exited != nil {
		<-c.exited
	}
	return nil
}

// Kill is called when the handshake fails. Start closes the guest then, with the better reason.
func (*child) Kill(context.Context) error { return nil }

func (*child) Diagnose(context.Context) string {
	return "A plugin must print go-plugin's handshake before anything else."
}

func (c *child) Stdout() io.ReadCloser { return c.handshake }
func (*child) Stderr() io.ReadCloser   { return io.NopCloser(strings.NewReader("")) }
func (c *child) Name() string          { return c.command[0] }
func (c *child) ID() string            { return strconv.Itoa(c.pid) }
