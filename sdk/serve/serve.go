// Package serve makes a plugin of an adapter. The same main package builds for both runtimes:
//
//	func init() { serve.Register(mychat.New) }
//
//	func main() { serve.Main() }
//
// For WASM, build it with
//
//	GOOS=wasip1 GOARCH=wasm go build -buildmode=c-shared -o plugin.wasm
//
// and for a process with plain go build. It is apart from package sdk so that importing an
// adapter does not bring in gRPC.
package serve

import "github.com/openclawd/openclawd/sdk"

var registered sdk.Factory

// Register names the plugin's adapter. Call it from init, since a WASM module's main never runs.
func Register(factory sdk.Factory) { registered = factory }

func registeredFactory() sdk.Factory {
	if registered == nil {
		panic("serve: call serve.Register from an init function")
	}
	return registered
}
