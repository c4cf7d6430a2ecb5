package hosting

import (
	"cmp"
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"errors"

	"github.com/openclawd/openclawd/host/config"
	"github.com/openclawd/openclawd/host/store"
)

// records is where they are kept. No tenant has an empty name.
var records = store.Key{"", "tenants"}

func keyOf(name string) store.Key { return store.Key{records[0], records[1], name} }

// record is what the store has of a tenant. One of the config file has only tokens.
type record struct {
	Config []byte `json:"config,omitempty"` // sealed
	// Born tells a tenant from an erased one of the same name.
	Born    string        `json:"born,omitempty"`
	Quotas  config.Quotas `json:"quotas,omitzero"`
	Tokens  []storedToken `json:"tokens,omitempty"`
	Erasing bool          `json:"erasing,omitempty"`
}

func (r record) hosted() bool { return r.Config != nil }

// defaultQuotas suit a team's bot, and let a thousand such tenants share a daemon.
var defaultQuotas = config.Quotas{Accounts: 5, Turns: 50, RequestsPerSecond: 20, StoredMB: 100, PluginMillicores: 50}

// over fills in the quotas that q leaves out.
func over(q, under config.Quotas) config.Quotas {
	return config.Quotas{
		Accounts:          cmp.Or(q.Accounts, under.Accounts),
		Turns:             cmp.Or(q.Turns, under.Turns),
		RequestsPerSecond: cmp.Or(q.RequestsPerSecond, under.RequestsPerSecond),
		StoredMB:          cmp.Or(q.StoredMB, under.StoredMB),
		PluginMillicores:  cmp.Or(q.PluginMillicores, under.PluginMillicores),
	}
}

var errNoKey = errors.New("none of hosting.keys decrypts its config")

func cipherOf(key string) cipher.AEAD {
	sum := sha256.Sum256([]byte(key))
	block, _ := aes.NewCipher(sum[:])              // cannot fail for 32 bytes
	aead, _ := cipher.NewGCMWithRandomNonce(block) // nor for AES
	return aead
}

// seal binds a config to its tenant's name, so that it cannot be copied to another's record.
func seal(key, name string, source []byte) []byte {
	return cipherOf(key).Seal(nil, nil, source, []byte(name))
}

func unseal(keys []string, name string, sealed []byte) ([]byte, error) {
	for _, key := range keys {
		if source, err := cipherOf(key).Open(nil, nil, sealed, []byte(name)); err == nil {
			return source, nil
		}
	}
	return nil, errNoKey
}
