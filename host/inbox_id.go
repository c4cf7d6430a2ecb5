package host

import (
	"crypto/aes"
	"crypto/cipher"
	"encoding/binary"
	"encoding/hex"

	"github.com/openclawd/openclawd/host/store"
)

// inboxIDs turns the numbers of a tenant's inbox items into ids, and back. The store numbers all
// tenants' items together, so the gaps would tell a tenant how busy the others are.
type inboxIDs struct{ block cipher.Block }

func (t *Tenant) inboxIDs() inboxIDs {
	block, _ := aes.NewCipher(t.host.derive(store.Key{t.Name, "", "inbox"})) // the key's size is right
	return inboxIDs{block}
}

// seal encrypts a number with eight zero bytes, by which open knows an id of this tenant's.
func (ids inboxIDs) seal(number uint64) string {
	data := binary.BigEndian.AppendUint64(make([]byte, 8, aes.BlockSize), number)
	ids.block.Encrypt(data, data)
	return hex.EncodeToString(data)
}

func (ids inboxIDs) open(id string) (number uint64, valid bool) {
	data, err := hex.DecodeString(id)
	if err != nil || len(data) != aes.BlockSize {
		return 0, false
	}
	ids.block.Decrypt(data, data)
	if binary.BigEndian.Uint64(data) != 0 {
		return 0, false
	}
	return binary.BigEndian.Uint64(data[8:]), true
}

// CheckInboxID returns an error unless id is empty, or one that the tenant's inbox has given.
func (t *Tenant) CheckInboxID(id string) error {
	if _, valid := t.inboxIDs().open(id); !valid && id != "" {
		return Errorf(ErrInvalid, "%q is not an item's id in this inbox", id)
	}
	return nil
}
