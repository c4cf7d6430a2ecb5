// Package retryafter reads the HTTP header Retry-After.
package retryafter

import (
	"net/http"
	"strconv"
	"time"
)

// longest keeps a server's mistake, such as a timestamp in place of seconds, from ending all retries.
const longest = 24 * time.Hour

// Parse returns the wait that seconds or a date ask for, up to a day. It is 0 for anything else.
func Parse(header string) time.Duration {
	var wait time.Duration
	if seconds, err := strconv.ParseUint(header, 10, 32); err == nil {
		wait = time.Duration(seconds) * time.Second
	} else if at, err := http.ParseTime(header); err == nil {
		wait = time.Until(at)
	}
	return min(max(wait, 0), longest)
}
