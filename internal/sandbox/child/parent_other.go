//go:build !linux

package child

import "syscall"

// tiedToParent leaves the child in its parent's process group: without a
// parent-death signal, the terminal's signals are the next best thing.
func tiedToParent() *syscall.SysProcAttr { return nil }
