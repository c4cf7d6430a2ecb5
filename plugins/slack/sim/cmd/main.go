// Command sim runs the Slack simulator and prints its URL.
package main

import (
	platform "github.com/openclawd/openclawd/plugins/slack/sim"
	"github.com/openclawd/openclawd/sdk/sim"
)

func main() { sim.Main(platform.New()) }
