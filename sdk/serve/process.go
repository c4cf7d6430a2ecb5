//go:build !wasip1

package serve

import (
	"context"
	"errors"
	"io"
	"os"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/go-plugin"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/openclawd/openclawd/abi"
	"github.com/openclawd/openclawd/sdk"
)

// The host reads the real output, not the stream into which go-plugin redirects it.
var stdout, stderr = os.Stdout, os.Stderr

// Main serves the registered adapter as a process.
func Main() { Process(registeredFactory()) }

// Process serves an adapter to the host that started this process, and returns when the host is
// done with it. A program that holds several adapters calls it with the one it was asked for.
func Process(factory sdk.Factory) {
	plugin.Serve(&plugin.ServeConfig{
		HandshakeConfig: plugin.HandshakeConfig{
			ProtocolVersion:  abi.Version,
			MagicCookieKey:   abi.CookieKey,
			MagicCookieValue: abi.CookieValue,
		},
		Plugins: plugin.PluginSet{abi.ProcessService: &service{factory: factory}},
		Logger:  hclog.NewNullLogger(),
		GRPCServer: func(options []grpc.ServerOption) *grpc.Server {
			return grpc.NewServer(append(options, grpc.MaxRecvMsgSize(abi.MaxBatchBytes), grpc.StaticStreamWindowSize(1<<20))...)
		},
	})
}

type service struct {
	plugin.NetRPCUnsupportedPlugin
	factory sdk.Factory
	server  *grpc.Server
}

func (s *service) GRPCServer(_ *plugin.GRPCBroker, server *grpc.Server) error {
	s.server = server
	server.RegisterService(&grpc.ServiceDesc{
		ServiceName: abi.ProcessService,
		Streams:     []grpc.StreamDesc{{StreamName: abi.ProcessMethod, Handler: s.exchange, ServerStreams: true, ClientStreams: true}},
	}, nil)
	return nil
}

func (*service) GRPCClient(context.Context, *plugin.GRPCBroker, *grpc.ClientConn) (any, error) {
	return nil, errors.ErrUnsupported
}

// exchange carries batches as the unknown fields of an empty message, so gRPC passes their bytes
// through and the instance decodes them as it does in WASM.
func (s *service) exchange(_ any, stream grpc.ServerStream) error {
	// The host opens one stream and no other, so its end means that the host is done or dead.
	defer func() { go s.server.Stop() }()
	os.Stdout, os.Stderr = stdout, stderr

	instance := sdk.NewInstance(s.factory)
	for {
		var message emptypb.Empty
		if err := stream.RecvMsg(&message); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		answer, err := instance.Exchange(message.ProtoReflect().GetUnknown())
		if err != nil {
			return err
		}
		message.ProtoReflect().SetUnknown(answer)
		if err := stream.SendMsg(&message); err != nil {
			return err
		}
	}
}
