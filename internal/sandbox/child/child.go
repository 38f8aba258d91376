// Package child runs a server, such as a scheduler, as a child process that
// logs to a file. On Linux the child dies with its parent, however that ends.
package child

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"time"
)

const (
	// stopGrace is how long Stop waits for a clean exit.
	stopGrace = 15 * time.Second
	// tailBytes and tailLines bound how much of the log an error quotes.
	tailBytes = 4096
	tailLines = 5
)

// Command describes a process to start.
type Command struct {
	// Name is what errors call the process.
	Name string
	// Path is the executable.
	Path string
	Args []string
	// Env holds KEY=value entries that are added to the parent's environment.
	Env []string
	// Dir is the working folder. Empty means the parent's.
	Dir string
	// LogFile has the process's standard output and error appended to it.
	LogFile string
}

// Process is a started Command. Its methods are safe for concurrent use.
type Process struct {
	command Command
	cmd     *exec.Cmd
	done    chan struct{}
	waitErr error // set before done is closed
}

// Start starts the command. The caller must Stop or Kill the process.
func Start(command Command) (*Process, error) {
	log, err := os.OpenFile(command.LogFile, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return nil, fmt.Errorf("start %s: %w", command.Name, err)
	}
	defer func() { _ = log.Close() }() // The child has its own descriptor.

	cmd := exec.Command(command.Path, command.Args...) //nolint:noctx // Stop and Kill end the process.
	cmd.Env = append(os.Environ(), command.Env...)
	cmd.Dir = command.Dir
	cmd.Stdout, cmd.Stderr = log, log
	cmd.SysProcAttr = tiedToParent()

	p := &Process{command: command, cmd: cmd, done: make(chan struct{})}
	started := make(chan error)
	go p.run(started)
	if err := <-started; err != nil {
		return nil, fmt.Errorf("start %s: %w", command.Name, err)
	}
	return p, nil
}

func (p *Process) run(started chan<- error) {
	// Linux signals the child when the thread that started it ends.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()

	err := p.cmd.Start()
	started <- err
	if err == nil {
		p.waitErr = p.cmd.Wait()
	}
	close(p.done)
}

// PID returns the process id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Done is closed once the process has exited.
func (p *Process) Done() <-chan struct{} { return p.done }

// Err is nil while the process runs. After any exit, even a clean one, it
// gives the exit status and quotes the end of the log.
func (p *Process) Err() error {
	select {
	case <-p.done:
		return fmt.Errorf("%s ended (%s); its log ends with:\n%s", p.command.Name, p.cmd.ProcessState, tail(p.command.LogFile))
	default:
		return nil
	}
}

// Stop sends SIGTERM and waits, killing the process if it takes too long.
// It returns an error unless the exit status was zero.
func (p *Process) Stop() error {
	_ = p.cmd.Process.Signal(syscall.SIGTERM) // Fails if the process has already exited.
	select {
	case <-p.done:
	case <-time.After(stopGrace):
		p.Kill()
	}
	if p.waitErr != nil {
		return p.Err()
	}
	return nil
}

// Kill sends SIGKILL and waits for the process to be gone.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill() // Fails if the process has already exited.
	<-p.done
}

// tail returns the last lines of a file, or the reason it cannot.
func tail(path string) string {
	file, err := os.Open(path)
	if err != nil {
		return err.Error()
	}
	defer func() { _ = file.Close() }()
	_, _ = file.Seek(-tailBytes, io.SeekEnd) // A shorter file stays at its start.
	data, err := io.ReadAll(file)
	if err != nil {
		return err.Error()
	}
	lines := strings.Split(strings.TrimSpace(string(data)), "\n")
	return strings.Join(lines[max(0, len(lines)-tailLines):], "\n")
}
