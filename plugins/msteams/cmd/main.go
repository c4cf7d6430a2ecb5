// Command msteams is the Microsoft Teams plugin, as a WASM module or a process.
package main

import (
	"github.com/openclawd/openclawd/plugins/msteams"
	"github.com/openclawd/openclawd/sdk/serve"
)

func init() { serve.Register(msteams.New) }

func main() { serve.Main() }
