package fuel

import (
	"crypto/sha256"
	"embed"
	"io/fs"
)

//go:embed *.go
var sources embed.FS

// Fingerprint changes with any change to [Inject], for those who keep its results. It is a hash of
// this package's source, since a version number could be forgotten.
func Fingerprint() []byte {
	hash := sha256.New()
	names, _ := fs.Glob(sources, "*") // embedded files can always be listed and read
	for _, name := range names {
		source, _ := sources.ReadFile(name)
		hash.Write(source)
	}
	return hash.Sum(nil)
}
