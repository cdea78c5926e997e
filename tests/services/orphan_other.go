//go:build !linux

package services

import "syscall"

// Only Linux can signal a process when its parent dies.
func signalWhenOrphaned(*syscall.SysProcAttr, syscall.Signal) {}
