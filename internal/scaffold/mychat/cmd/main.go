// Command cmd is the mychat plugin, as a WASM module or a process.
package main

import (
	adapter "github.com/openclawd/openclawd/internal/scaffold/mychat"
	"github.com/openclawd/openclawd/sdk/serve"
)

func init() { serve.Register(adapter.New) }

func main() { serve.Main() }
