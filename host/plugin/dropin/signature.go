package dropin

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"aead.dev/minisign"
)

// Sign writes a signature over the folder's manifest and code. The signed message is the package's
// Summary, so the minisign tool can make or check the same file.
func Sign(folder string, key minisign.PrivateKey) error {
	p, err := Load(folder)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(folder, SignatureFile), minisign.Sign(key, p.Summary()), 0o644)
}

var errUnsigned = errors.New("it is not signed")

// signer returns the id of the trusted key that signed a folder's summary.
func signer(folder string, summary []byte, trustedKeys []string) (string, error) {
	text, err := read(folder, SignatureFile, maxSignatureBytes)
	if err != nil {
		return "", err
	}
	if text == nil {
		return "", errUnsigned
	}
	text = bytes.ReplaceAll(bytes.TrimPrefix(text, []byte("\uFEFF")), []byte("\r\n"), []byte("\n"))
	var signature minisign.Signature
	if err := signature.UnmarshalText(text); err != nil {
		return "", fmt.Errorf("its %s cannot be read: %w", SignatureFile, err)
	}
	id := fmt.Sprintf("%016X", signature.KeyID)
	for _, encoded := range trustedKeys {
		var key minisign.PublicKey
		if err := key.UnmarshalText([]byte(encoded)); err != nil {
			return "", fmt.Errorf("plugins.trustedKeys: %q: %w", encoded, err)
		}
		if key.ID() != signature.KeyID {
			continue
		}
		if !minisign.Verify(key, summary, text) {
			return "", errors.New("its files have changed since they were signed")
		}
		return id, nil
	}
	return "", fmt.Errorf("it is signed by the key %s, which is not in plugins.trustedKeys", id)
}
