package main

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"aead.dev/minisign"

	"github.com/openclawd/openclawd/host/plugin/dropin"
)

// keyPasswordVariable is not a flag, which other users of the machine could read.
const keyPasswordVariable = "OPENCLAWD_KEY_PASSWORD"

type pluginSignCommand struct {
	Key      string `required:"" placeholder:"FILE" help:"The minisign secret key. Its password, if any, is in $OPENCLAWD_KEY_PASSWORD."`
	Generate bool   `help:"Make that key first."`
	Folder   string `arg:"" default:"." help:"The built plugin's folder."`
}

func (c *pluginSignCommand) Run(env *environment) error {
	if _, err := dropin.Load(c.Folder); err != nil { // before a key is made for nothing
		return err
	}
	obtainKey := readKey
	if c.Generate {
		obtainKey = generateKey
	}
	key, err := obtainKey(c.Key, os.Getenv(keyPasswordVariable))
	if err != nil {
		return fmt.Errorf("the key: %w", err)
	}
	if err := dropin.Sign(c.Folder, key); err != nil {
		return err
	}
	fmt.Fprintf(env.stdout, "Wrote %s. An operator trusts your signatures with:\n\n[plugins]\ntrustedKeys = [%q]\n",
		filepath.Join(c.Folder, dropin.SignatureFile), key.Public())
	return nil
}

func readKey(file, password string) (key minisign.PrivateKey, err error) {
	text, err := os.ReadFile(file)
	if errors.Is(err, os.ErrNotExist) {
		return key, fmt.Errorf("there is no %s; add --generate to make it", file)
	}
	if err != nil {
		return key, err
	}
	text = bytes.ReplaceAll(bytes.TrimPrefix(text, []byte("\uFEFF")), []byte("\r\n"), []byte("\n"))
	if !minisign.IsEncrypted(text) {
		err = key.UnmarshalText(text)
		return key, err
	}
	if key, err = minisign.DecryptKey(password, text); err != nil {
		return key, fmt.Errorf("%w; put its password in $%s", err, keyPasswordVariable)
	}
	return key, nil
}

func generateKey(file, password string) (key minisign.PrivateKey, err error) {
	if _, key, err = minisign.GenerateKey(rand.Reader); err != nil {
		return key, err
	}
	text, err := key.MarshalText()
	if password != "" {
		text, err = minisign.EncryptKey(password, key)
	}
	if err != nil {
		return key, err
	}
	created, err := os.OpenFile(file, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return key, err
	}
	_, err = created.Write(append(text, '\n'))
	return key, errors.Join(err, created.Close())
}
