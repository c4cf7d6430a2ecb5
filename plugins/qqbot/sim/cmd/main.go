// Command sim runs the QQ Bot simulator and prints its URL.
package main

import (
	platform "github.com/openclawd/openclawd/plugins/qqbot/sim"
	"github.com/openclawd/openclawd/sdk/sim"
)

func main() { sim.Main(platform.New()) }
