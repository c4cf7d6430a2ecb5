//go:build !wasip1

package main

import (
	"fmt"
	"net"
	"os"
	"path/filepath"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/emptypb"
)

// main speaks go-plugin's handshake by hand. Arguments replace the network and address in it.
func main() {
	network, address := "unix", filepath.Join(os.Getenv("PLUGIN_UNIX_SOCKET_DIR"), "socket")
	listener, err := net.Listen(network, address)
	if err != nil {
		panic(err)
	}
	if len(os.Args) == 3 {
		network, address = os.Args[1], os.Args[2]
	}
	fmt.Printf("1|1|%s|%s|grpc\n", network, address)
	grpc.NewServer(grpc.UnknownServiceHandler(exchange)).Serve(listener)
}

func exchange(_ any, stream grpc.ServerStream) error {
	for {
		var message emptypb.Empty
		if err := stream.RecvMsg(&message); err != nil {
			return err
		}
		message.ProtoReflect().SetUnknown(answer(message.ProtoReflect().GetUnknown()))
		stream.SendMsg(&message)
	}
}
