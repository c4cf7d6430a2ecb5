// Command sim runs the Discord simulator and prints its URL.
package main

import (
	platform "github.com/openclawd/openclawd/plugins/discord/sim"
	"github.com/openclawd/openclawd/sdk/sim"
)

func main() { sim.Main(platform.New()) }
