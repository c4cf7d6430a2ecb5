// Command matrix is the Matrix plugin, as a WASM module or a process.
package main

import (
	"github.com/openclawd/openclawd/plugins/matrix"
	"github.com/openclawd/openclawd/sdk/serve"
)

func init() { serve.Register(matrix.New) }

func main() { serve.Main() }
