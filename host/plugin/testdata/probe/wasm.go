//go:build wasip1

package main

import "github.com/openclawd/openclawd/abi"

func native(string, string) *abi.Result { return nil }
