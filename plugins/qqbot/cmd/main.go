// Command qqbot is the QQ Bot plugin, as a WASM module or a process.
package main

import (
	"github.com/openclawd/openclawd/plugins/qqbot"
	"github.com/openclawd/openclawd/sdk/serve"
)

func init() { serve.Register(qqbot.New) }

func main() { serve.Main() }
