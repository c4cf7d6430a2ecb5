package host

import (
	"errors"
	"fmt"
)

// The kinds of error that callers can act on, for errors.Is.
var (
	ErrNotFound    = errors.New("not found")
	ErrInvalid     = errors.New("invalid")
	ErrConflict    = errors.New("conflict")
	ErrBusy        = errors.New("busy")
	ErrQuota       = errors.New("over quota") // which, unlike ErrBusy, does not pass in a moment
	ErrUnavailable = errors.New("unavailable")
)

// kindError reads as its particulars alone.
type kindError struct {
	kind error
	text string
}

func (e kindError) Error() string { return e.text }
func (e kindError) Unwrap() error { return e.kind }

// Errorf returns an error of one of these kinds.
func Errorf(kind error, format string, args ...any) error {
	return kindError{kind, fmt.Sprintf(format, args...)}
}
