// Command discord is the Discord plugin, as a WASM module or a process.
package main

import (
	"github.com/openclawd/openclawd/plugins/discord"
	"github.com/openclawd/openclawd/sdk/serve"
)

func init() { serve.Register(discord.New) }

func main() { serve.Main() }
