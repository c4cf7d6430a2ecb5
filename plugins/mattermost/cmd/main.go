// Command mattermost is the Mattermost plugin, as a WASM module or a process.
package main

import (
	"github.com/openclawd/openclawd/plugins/mattermost"
	"github.com/openclawd/openclawd/sdk/serve"
)

func init() { serve.Register(mattermost.New) }

func main() { serve.Main() }
