//go:build !linux && !darwin

package wasm

import (
	"context"
	"time"
)

var epoch = time.Now()

// threadTime is the wall clock here, which only makes the limit stricter.
func threadTime() time.Duration { return time.Since(epoch) }

// memory leaves a guest's linear memory in Go's heap.
type memory struct{}

func reserveMemory() (*memory, error) { return &memory{}, nil }

func (*memory) attach(ctx context.Context) context.Context { return ctx }

func (*memory) release() {}
