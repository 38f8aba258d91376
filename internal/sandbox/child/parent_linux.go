package child

import "syscall"

// tiedToParent has the kernel kill the child with its parent. A process group
// of its own keeps Ctrl-C from it, so that the parent decides what stops first.
func tiedToParent() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setpgid: true}
}
