// Command cmd runs the mychat simulator and prints its URL.
package main

import (
	platform "github.com/openclawd/openclawd/internal/scaffold/mychat/sim"
	"github.com/openclawd/openclawd/sdk/sim"
)

func main() { sim.Main(platform.New()) }
