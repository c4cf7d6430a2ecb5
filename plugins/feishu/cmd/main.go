// Command feishu is the Feishu plugin, as a WASM module or a process.
package main

import (
	"github.com/openclawd/openclawd/plugins/feishu"
	"github.com/openclawd/openclawd/sdk/serve"
)

func init() { serve.Register(feishu.New) }

func main() { serve.Main() }
