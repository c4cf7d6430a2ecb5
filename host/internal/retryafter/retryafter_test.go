package retryafter

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestAWaitIsSecondsOrADateAndNeverEndless(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { // whose clock starts in 2000
		for header, want := range map[string]time.Duration{
			"": 0, "soon": 0, "-1": 0, "7": 7 * time.Second,
			"946684807": longest, "946684807000": 0,
			"Sat, 01 Jan 2000 00:01:00 GMT": time.Minute,
			"Fri, 31 Dec 1999 00:00:00 GMT": 0,
		} {
			if got := Parse(header); got != want {
				t.Errorf("%q asks for %v, not %v", header, got, want)
			}
		}
	})
}
