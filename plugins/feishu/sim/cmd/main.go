// Command sim runs the Feishu simulator and prints its URL.
package main

import (
	platform "github.com/openclawd/openclawd/plugins/feishu/sim"
	"github.com/openclawd/openclawd/sdk/sim"
)

func main() { sim.Main(platform.New()) }
