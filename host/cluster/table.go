package cluster

import (
	"bytes"
	"crypto/sha256"
	"hash/crc32"
	"maps"
	"slices"
)

// slotCount is how many parts the work is cut into. It is part of the store's format.
const slotCount = 256

func slotOf(key string) int { return int(crc32.ChecksumIEEE([]byte(key)) % slotCount) }

// table says who is in the cluster and who holds each slot. It is one value in the store, which
// is only ever replaced by someone who names its last revision.
type table struct {
	Nodes map[string]member `json:"nodes"`
	Slots [slotCount]string `json:"slots"`
}

type member struct {
	Draining bool `json:"draining,omitempty"`
}

func (t *table) ids() []string { return slices.Sorted(maps.Keys(t.Nodes)) }

// preferred is the node that should hold a slot, by rendezvous hashing: a node that joins or
// leaves moves only its own share. It is empty if all are draining.
func (t *table) preferred(slot int) (best string) {
	var highest [sha256.Size]byte
	for id, m := range t.Nodes {
		score := sha256.Sum256(append([]byte(id), byte(slot)))
		if !m.Draining && bytes.Compare(score[:], highest[:]) > 0 {
			best, highest = id, score
		}
	}
	return best
}

// remove takes out a node whose lease has ended, and frees its slots.
func (t *table) remove(id string) {
	delete(t.Nodes, id)
	for slot, holder := range t.Slots {
		if holder == id {
			t.Slots[slot] = ""
		}
	}
}

// watchedBy lists the nodes whose leases a node watches: the next few in a ring, so that the
// cluster's reads grow with its size and not with the square of it.
func (t *table) watchedBy(id string) []string {
	const most = 3
	ids := t.ids()
	at := slices.Index(ids, id)
	others := slices.Concat(ids[at+1:], ids[:max(at, 0)])
	return others[:min(len(others), most)]
}
