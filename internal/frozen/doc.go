// Package frozen tests that the host still serves the plugins of earlier releases, by playing their
// recorded frames to it. `make freeze` records this version's.
package frozen
