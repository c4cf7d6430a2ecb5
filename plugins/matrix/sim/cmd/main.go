// Command sim runs the Matrix simulator and prints its URL.
package main

import (
	platform "github.com/openclawd/openclawd/plugins/matrix/sim"
	"github.com/openclawd/openclawd/sdk/sim"
)

func main() { sim.Main(platform.New()) }
