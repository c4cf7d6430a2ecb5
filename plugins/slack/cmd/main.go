// Command slack is the Slack plugin, as a WASM module or a process.
package main

import (
	"github.com/openclawd/openclawd/plugins/slack"
	"github.com/openclawd/openclawd/sdk/serve"
)

func init() { serve.Register(slack.New) }

func main() { serve.Main() }
