package cluster

import "encoding/json"

// Balanced reports whether a stored table has so many nodes, and each slot is where it should be.
func Balanced(stored []byte, nodes int) bool {
	var t table
	balanced := json.Unmarshal(stored, &t) == nil && len(t.Nodes) == nodes
	for slot, holder := range t.Slots {
		balanced = balanced && holder == t.preferred(slot)
	}
	return balanced
}
