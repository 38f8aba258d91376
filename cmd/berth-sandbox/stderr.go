package main

import (
	"os"
	"runtime/debug"

	"golang.org/x/sys/unix"
)

// muteEtcdClient silences the API server's etcd client, which warns of every
// request that Ctrl-C cancels. Its logger cannot be configured and holds
// descriptor 2, so os.Stderr and crash reports move to a copy of that.
func muteEtcdClient() error {
	null, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer func() { _ = null.Close() }()
	copied, err := unix.FcntlInt(uintptr(unix.Stderr), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return err
	}
	os.Stderr = os.NewFile(uintptr(copied), os.Stderr.Name())
	if err := debug.SetCrashOutput(os.Stderr, debug.CrashOptions{}); err != nil {
		return err
	}
	return unix.Dup2(int(null.Fd()), unix.Stderr)
}
