// Command telegram is the Telegram plugin, as a WASM module or a process.
package main

import (
	"github.com/openclawd/openclawd/plugins/telegram"
	"github.com/openclawd/openclawd/sdk/serve"
)

func init() { serve.Register(telegram.New) }

func main() { serve.Main() }
