// Command sim runs the Telegram simulator and prints its URL.
package main

import (
	platform "github.com/openclawd/openclawd/plugins/telegram/sim"
	"github.com/openclawd/openclawd/sdk/sim"
)

func main() { sim.Main(platform.New()) }
