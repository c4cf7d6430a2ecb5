// Command signal is the Signal plugin, as a WASM module or a process.
package main

import (
	"github.com/openclawd/openclawd/plugins/signal"
	"github.com/openclawd/openclawd/sdk/serve"
)

func init() { serve.Register(signal.New) }

func main() { serve.Main() }
