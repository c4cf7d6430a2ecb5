//go:build !linux

package agent

import "net"

// canRest is false where a socket cannot be muted, since each packet would wake the process anyway.
const canRest = false

// quietReader reads a socket that cannot be muted on this system.
type quietReader struct{ *net.TCPConn }

func newQuietReader(conn *net.TCPConn) *quietReader { return &quietReader{conn} }

func (*quietReader) mute()       {}
func (*quietReader) unread() int { return 0 }
