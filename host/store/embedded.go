package store

import (
	"errors"
	"fmt"
	"math"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats-server/v2/server"
)

// embedded is a NATS server inside this process, with no open port.
type embedded struct {
	*server.Server
	complaints
}

func startEmbedded(dir string) (*embedded, error) {
	inner, err := server.NewServer(&server.Options{
		ServerName: "openclawd",
		DontListen: true,
		NoSigs:     true,
		MaxPayload: MaxValueBytes,

		JetStream:         true,
		StoreDir:          dir,
		SyncAlways:        true,
		JetStreamMaxStore: math.MaxInt64, // the disk's own room is the limit

		NoSystemAccount:        true,
		DisableJetStreamBanner: true,
	})
	if err != nil {
		return nil, err
	}
	e := &embedded{Server: inner}
	inner.SetLogger(&e.complaints, false, false)
	inner.Start()
	if err := e.err(); err != nil {
		return e, err
	}
	if !inner.ReadyForConnections(time.Minute) {
		return e, errors.New("the embedded server did not start")
	}
	return e, nil
}

// err says why JetStream is not running, if it is not.
func (e *embedded) err() error {
	if e.JetStreamEnabled() {
		return nil
	}
	reason := "no reason was given"
	if last := e.last.Load(); last != nil {
		reason = *last
	}
	return fmt.Errorf("the embedded store has stopped, and needs a restart once the cause is gone: %s", reason)
}

// complaints is a server's log that keeps only its last error.
type complaints struct{ last atomic.Pointer[string] }

func (c *complaints) Errorf(format string, args ...any) {
	c.last.Store(new(fmt.Sprintf(format, args...)))
}
func (c *complaints) Fatalf(format string, args ...any) { c.Errorf(format, args...) }
func (*complaints) Warnf(string, ...any)                {}
func (*complaints) Noticef(string, ...any)              {}
func (*complaints) Debugf(string, ...any)               {}
func (*complaints) Tracef(string, ...any)               {}
