// Command sim runs the Signal simulator and prints its URL.
package main

import (
	platform "github.com/openclawd/openclawd/plugins/signal/sim"
	"github.com/openclawd/openclawd/sdk/sim"
)

func main() { sim.Main(platform.New()) }
