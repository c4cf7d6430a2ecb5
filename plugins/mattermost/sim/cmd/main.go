// Command sim runs the Mattermost simulator and prints its URL.
package main

import (
	platform "github.com/openclawd/openclawd/plugins/mattermost/sim"
	"github.com/openclawd/openclawd/sdk/sim"
)

func main() { sim.Main(platform.New()) }
