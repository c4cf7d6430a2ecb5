//go:build !wasip1

package serve

import (
	"context"
	"errors"
	"io"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/go-plugin"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/openclawd/openclawd/abi"
	"github.com/openclawd/openclawd/sdk"
)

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
			return grpc.NewServer(append(options, grpc.MaxRecvMsgSize(abi.MaxBatchBytes))...)
		},
	})
}

type service struct {
	plugin.NetRPCUnsupportedPlugin
	factory sdk.Factory
}

func (s *service) GRPCServer(_ *plugin.GRPCBroker, server *grpc.Server) error {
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
