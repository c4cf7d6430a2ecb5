// Package process runs plugins as hashicorp/go-plugin children, with all batches on one gRPC stream.
package process

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/go-plugin"
	"github.com/hashicorp/go-plugin/runner"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/openclawd/openclawd/abi"
)

const (
	startTimeout = 20 * time.Second
	// exitGrace is how long a broken stream waits for the child's exit, which explains it better.
	exitGrace = 2 * time.Second
)

// Program is a plugin's native code.
type Program struct {
	Executable []byte   // written to TempDir for each start
	Command    []string // in place of Executable
	TempDir    string
	Confined   bool
}

// Guest is a running plugin. Only CPU may be called concurrently with its other methods.
type Guest struct {
	ctx   context.Context // ends, with the reason, when the child is to die or has died
	stop  context.CancelCauseFunc
	child *child
	// progress rises at the start and the end of each exchange, so it is odd during one.
	progress atomic.Uint64

	conn    *grpc.ClientConn
	stream  grpc.ClientStream
	message emptypb.Empty
}

// Start runs the program until ctx ends or it passes a limit. If it ends after a successful start,
// for whatever reason, died is called.
func (p Program) Start(ctx context.Context, output io.Writer, died func(error)) (*Guest, error) {
	g := &Guest{}
	g.ctx, g.stop = context.WithCancelCause(ctx)
	g.child = &child{guest: g, command: p.Command, confined: p.Confined, output: output}
	if len(p.Executable) > 0 {
		path, err := writeExecutable(p.TempDir, p.Executable)
		if err != nil {
			g.stop(err)
			return nil, err
		}
		g.child.command, g.child.temporary = []string{path}, path
	}
	err := g.connect()
	g.child.removeFiles()
	if err != nil {
		err = g.explain(err)
		g.Close()
		return nil, err
	}
	context.AfterFunc(g.ctx, func() { died(context.Cause(g.ctx)) })
	return g, nil
}

func writeExecutable(dir string, executable []byte) (string, error) {
	// A child forked while the file is open for writing would keep it from being run.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	file, err := os.CreateTemp(dir, "plugin-*.exe")
	if err != nil {
		return "", err
	}
	_, err = file.Write(executable)
	if err = errors.Join(err, file.Chmod(0o700), file.Close()); err != nil {
		return "", errors.Join(err, os.Remove(file.Name()))
	}
	return file.Name(), nil
}

// connect leaves the launch and the handshake to go-plugin, but dials for itself: go-plugin's
// client would also open its broker and stdio streams, which take whatever the child sends.
func (g *Guest) connect() error {
	address, err := plugin.NewClient(&plugin.ClientConfig{
		HandshakeConfig:  plugin.HandshakeConfig{ProtocolVersion: abi.Version, MagicCookieKey: abi.CookieKey, MagicCookieValue: abi.CookieValue},
		Plugins:          plugin.PluginSet{},
		AllowedProtocols: []plugin.Protocol{plugin.ProtocolGRPC},
		SkipHostEnv:      true,
		StartTimeout:     startTimeout,
		Logger:           hclog.NewNullLogger(),
		RunnerFunc: func(_ hclog.Logger, cmd *exec.Cmd, socketDir string) (runner.Runner, error) {
			g.child.env, g.child.socketDir = cmd.Env, socketDir
			return g.child, nil
		},
	}).Start()
	if err != nil {
		return err
	}
	dial := func(ctx context.Context, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, address.Network(), address.String())
	}
	g.conn, err = grpc.NewClient("passthrough:plugin",
		grpc.WithContextDialer(dial),
		grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithMaxHeaderListSize(16<<10),
		// Fixed windows spare each exchange the pings with which gRPC sizes them.
		grpc.WithStaticStreamWindowSize(1<<20), grpc.WithStaticConnWindowSize(1<<20),
	)
	if err != nil {
		return err
	}
	description := &grpc.StreamDesc{ServerStreams: true, ClientStreams: true}
	method := "/" + abi.ProcessService + "/" + abi.ProcessMethod
	g.stream, err = g.conn.NewStream(g.ctx, description, method, grpc.MaxCallRecvMsgSize(abi.MaxBatchBytes))
	return err
}

// Exchange hands the guest a batch and returns its answer. After an error it can only be closed.
//
// Batches travel as the unknown fields of an empty message, so that gRPC passes their bytes through.
func (g *Guest) Exchange(batch []byte) ([]byte, error) {
	g.progress.Add(1)
	defer g.progress.Add(1)

	g.message.ProtoReflect().SetUnknown(batch)
	err := g.stream.SendMsg(&g.message)
	if err == nil || errors.Is(err, io.EOF) { // after EOF, the reason is in the answer
		err = g.stream.RecvMsg(&g.message)
	}
	if err != nil {
		return nil, g.explain(err)
	}
	return g.message.ProtoReflect().GetUnknown(), nil
}

func (g *Guest) explain(err error) error {
	if status.Code(err) == codes.Unavailable {
		select {
		case <-g.ctx.Done():
		case <-time.After(exitGrace):
		}
	}
	if cause := context.Cause(g.ctx); cause != nil {
		return cause
	}
	if failure, ok := status.FromError(err); ok {
		return fmt.Errorf("its stream failed: %.300s", failure.Message())
	}
	return err
}

// CPU is the processor time that the guest has used. Outside Linux it is not known, and is 0.
func (g *Guest) CPU() time.Duration { return g.child.usage().cpu }

// Close kills the process and waits for it.
func (g *Guest) Close() {
	g.stop(errors.New("it was closed"))
	if g.conn != nil {
		_ = g.conn.Close() // fails only if already closed
	}
	_ = g.child.Wait(context.Background())
	g.child.removeFiles() // Windows keeps an executable while it runs
}
