package host

import (
	"testing"
	"time"
)

func TestHowLongAnInstanceStaysAfterAnOperation(t *testing.T) {
	type operation struct {
		after, takes time.Duration // after the one before it has ended
		busy         bool
	}
	const s = time.Second
	greeting := []operation{{}, {after: s}, {after: s}, {after: s}}
	for name, c := range map[string]struct {
		operations []operation
		stays      time.Duration
	}{
		"briefly after a frame with no event":   {[]operation{{}}, idleLinger},
		"long after a message":                  {[]operation{{busy: true}}, busyLinger},
		"which a frame does not cut short":      {[]operation{{busy: true}, {after: 10 * s}}, busyLinger - 10*s},
		"briefly after rare frames":             {[]operation{{}, {after: 40 * s}, {after: 40 * s}}, idleLinger},
		"briefly after a burst":                 {[]operation{{}, {after: idleLinger / 2}}, idleLinger},
		"even if its last operation is slow":    {[]operation{{}, {takes: s}}, idleLinger},
		"and after a socket's greeting":         {greeting, idleLinger},
		"long once it is missed more often":     {append(greeting, operation{after: s}), busyLinger},
		"however slowly it then starts":         {append(greeting, operation{after: s, takes: chatterGap}), busyLinger},
		"but not if there was a lull between":   {append(greeting, operation{after: 9 * s}, operation{after: s}), idleLinger},
		"and chatter does not keep it for good": {append(greeting, operation{after: s}, operation{after: 20 * s}), busyLinger - 20*s},
	} {
		var l linger
		now := time.Unix(0, 0)
		for _, op := range c.operations {
			began := now.Add(op.after)
			now = began.Add(op.takes)
			l.note(began, now, op.busy)
		}
		if stays := l.until.Sub(now); stays != c.stays {
			t.Errorf("%s: it stays for %v, not %v", name, stays, c.stays)
		}
	}
}
