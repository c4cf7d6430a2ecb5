// Command sim runs the Microsoft Teams simulator and prints its URL.
package main

import (
	platform "github.com/openclawd/openclawd/plugins/msteams/sim"
	"github.com/openclawd/openclawd/sdk/sim"
)

func main() { sim.Main(platform.New()) }
