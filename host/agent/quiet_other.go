//go:build !linux

package agent

import "net"

// quietReader reads a socket that cannot be muted on this system.
type quietReader struct{ *net.TCPConn }

func newQuietReader(conn *net.TCPConn) *quietReader { return &quietReader{conn} }

func (*quietReader) mute() {}
