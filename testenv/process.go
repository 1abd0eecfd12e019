package testenv

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"
)

// Process is a server that a test started. It is killed when the test ends.
type Process struct {
	logPath string
	cmd     *exec.Cmd
	exited  chan struct{}
}

// Start runs cmd in the background and collects its output.
func Start(t testing.TB, cmd *exec.Cmd) *Process {
	t.Helper()
	p := newProcess(t)
	p.launch(t, cmd)
	return p
}

func newProcess(t testing.TB) *Process {
	t.Helper()
	p := &Process{logPath: filepath.Join(tempDir(t), "log")}
	t.Cleanup(p.Kill)
	return p
}

func (p *Process) launch(t testing.TB, cmd *exec.Cmd) {
	t.Helper()
	p.Kill()
	log, err := os.OpenFile(p.logPath, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	must(t, err)
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	exited, err := spawn(cmd)
	must(t, err)
	p.cmd, p.exited = cmd, exited
}

// spawn starts cmd and returns a channel that closes when it has ended.
func spawn(cmd *exec.Cmd) (chan struct{}, error) {
	started, exited := make(chan error), make(chan struct{})
	go func() {
		// The kernel ties a child to the thread that started it, so that thread must outlive it.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer close(exited)
		dieWithParent(cmd)
		err := cmd.Start()
		started <- err
		if err == nil {
			_ = cmd.Wait() // ProcessState has the outcome
		}
	}()
	return exited, <-started
}

// Pid returns the ID of the current process.
func (p *Process) Pid() int { return p.cmd.Process.Pid }

// Log returns all output so far, that of earlier starts included.
func (p *Process) Log() string {
	text, _ := os.ReadFile(p.logPath)
	return string(text)
}

// Exited reports whether the process has ended.
func (p *Process) Exited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// Signal sends sig, unless the process has ended.
func (p *Process) Signal(sig os.Signal) { _ = p.cmd.Process.Signal(sig) }

// Pause freezes the process with SIGSTOP.
func (p *Process) Pause() { p.Signal(syscall.SIGSTOP) }

// Resume undoes Pause.
func (p *Process) Resume() { p.Signal(syscall.SIGCONT) }

// Kill ends the process with SIGKILL and waits until it is gone.
func (p *Process) Kill() {
	if p.cmd != nil {
		p.Signal(syscall.SIGKILL)
		<-p.exited
	}
}

// Wait waits for the process to end and returns its exit code.
func (p *Process) Wait(t testing.TB) int {
	t.Helper()
	select {
	case <-p.exited:
	case <-time.After(patience):
		t.Fatalf("%s did not end; its output:\n%s", p.cmd.Path, p.logTail())
	}
	return p.cmd.ProcessState.ExitCode()
}

// Stop sends SIGTERM and requires a clean exit.
func (p *Process) Stop(t testing.TB) {
	t.Helper()
	p.Signal(syscall.SIGTERM)
	if code := p.Wait(t); code != 0 {
		t.Fatalf("%s exited with %d after SIGTERM; its output:\n%s", p.cmd.Path, code, p.logTail())
	}
}

// WaitUntil waits for ready to hold, and fails at once if the process ends first.
func (p *Process) WaitUntil(t testing.TB, ready func() bool) {
	t.Helper()
	Eventually(t, p.cmd.Path+" to be ready", func() bool {
		if p.Exited() {
			t.Fatalf("%s ended with %s; its output:\n%s", p.cmd.Path, p.cmd.ProcessState, p.logTail())
		}
		return ready()
	})
}

func (p *Process) logTail() string {
	const keep = 40
	lines := strings.Split(p.Log(), "\n")
	return strings.Join(lines[max(0, len(lines)-keep):], "\n")
}

// Result is the outcome of a program that ran to its end.
type Result struct {
	Stdout, Stderr string
	ExitCode       int
}

// Finish runs cmd to its end, whatever its exit code.
func Finish(t testing.TB, cmd *exec.Cmd) Result {
	t.Helper()
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	exited, err := spawn(cmd)
	must(t, err)
	<-exited
	return Result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// Output runs cmd, requires success and returns its standard output.
func Output(t testing.TB, cmd *exec.Cmd) string {
	t.Helper()
	result := Finish(t, cmd)
	if result.ExitCode != 0 {
		t.Fatalf("%s exited with %d:\n%s%s", cmd, result.ExitCode, result.Stdout, result.Stderr)
	}
	return result.Stdout
}

// Program returns the path of an installed program. A user's PATH often lacks /usr/sbin.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if errors.Is(err, exec.ErrNotFound) {
		path, err = exec.LookPath(filepath.Join("/usr/sbin", name))
	}
	if err != nil {
		t.Fatalf("%s is not installed; `make test` installs what the tests need", name)
	}
	return path
}
