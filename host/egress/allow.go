package egress

import (
	"fmt"
	"net/http"
	"net/netip"
	"slices"
	"sync"
	"syscall"
)

// Guard returns a check that passes public addresses and those in the allowed ranges.
// Its error is [ErrPrivateAddress].
func Guard(allow []netip.Prefix) func(netip.AddrPort) error {
	return func(target netip.AddrPort) error {
		address := target.Addr().Unmap()
		if isPublic(address) || slices.ContainsFunc(allow, func(block netip.Prefix) bool { return block.Contains(address) }) {
			return nil
		}
		return ErrPrivateAddress
	}
}

// allowing holds a transport for each set of ranges that the operator has named, so that none
// is handed a connection that another opened.
var allowing sync.Map

// PublicTransport returns a transport that connects only to public addresses and the allowed ranges.
// Its error for any other wraps [ErrPrivateAddress].
func PublicTransport(allow ...netip.Prefix) http.RoundTripper {
	if len(allow) == 0 {
		return publicTransport
	}
	guard := Guard(allow)
	transport, _ := allowing.LoadOrStore(fmt.Sprint(allow), newTransport(func(_, address string, _ syscall.RawConn) error {
		target, _ := netip.ParseAddrPort(address) // the guard refuses the zero address
		return guard(target)
	}))
	return transport.(http.RoundTripper)
}
