// Command whatsapp is the WhatsApp plugin, as a WASM module or a process.
package main

import (
	"github.com/openclawd/openclawd/plugins/whatsapp"
	"github.com/openclawd/openclawd/sdk/serve"
)

func init() { serve.Register(whatsapp.New) }

func main() { serve.Main() }
