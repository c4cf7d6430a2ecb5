// Package dropin reads third parties' plugins from disk and decides which may run.
//
// A plugin is a folder in the plugins directory, named as its manifest is. It runs once the operator
// has approved its digest, or if a trusted key has signed it and it asks for no more than before.
package dropin

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/openclawd/openclawd/abi/manifest"
	"github.com/openclawd/openclawd/host/plugin"
	"github.com/openclawd/openclawd/host/plugin/fuel"
)

// The files beside a plugin's manifest. It needs one kind of code, and may have both.
const (
	WasmFile      = "plugin.wasm"
	NativeFile    = "plugin.bin" // an executable, for the process runtime
	SignatureFile = "plugin.minisig"
)

const (
	maxManifestBytes  = 1 << 20
	maxNativeBytes    = 256 << 20
	maxSignatureBytes = 16 << 10
)

// Load reads a plugin's folder, approved or not. Each file is read once, so the package's digest
// covers exactly the bytes that run.
func Load(folder string) (*plugin.Package, error) {
	source, sourceErr := read(folder, manifest.FileName, maxManifestBytes)
	wasm, wasmErr := read(folder, WasmFile, fuel.MaxModuleBytes)
	native, nativeErr := read(folder, NativeFile, maxNativeBytes)
	if err := errors.Join(sourceErr, wasmErr, nativeErr); err != nil {
		return nil, err
	}
	if len(source) == 0 {
		return nil, fmt.Errorf("%s has no %s", folder, manifest.FileName)
	}
	if len(wasm) == 0 && len(native) == 0 {
		return nil, fmt.Errorf("%s has neither %s nor %s", folder, WasmFile, NativeFile)
	}
	parsed, err := manifest.Parse(source)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", filepath.Join(folder, manifest.FileName), err)
	}
	return &plugin.Package{Manifest: parsed, Source: source, Wasm: wasm, Native: native}, nil
}

// read returns nothing for a file that is not there.
func read(folder, name string, limit int64) ([]byte, error) {
	path := filepath.Join(folder, name)
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a regular file", path)
	case info.Size() > limit:
		return nil, fmt.Errorf("%s has %d bytes, and the limit is %d", path, info.Size(), limit)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	content := make([]byte, info.Size())
	if _, err := io.ReadFull(file, content); err != nil {
		return nil, fmt.Errorf("reading %s: %w", path, err)
	}
	return content, nil
}
