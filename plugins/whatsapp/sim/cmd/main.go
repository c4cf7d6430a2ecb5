// Command sim runs the WhatsApp simulator and prints its URL.
package main

import (
	platform "github.com/openclawd/openclawd/plugins/whatsapp/sim"
	"github.com/openclawd/openclawd/sdk/sim"
)

func main() { sim.Main(platform.New()) }
