// Package testenv starts the real servers and idmint processes that tests need.
// Each listens on loopback, writes to a temporary directory and dies with the test process.
package testenv

import (
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"slices"
	"sync"
	"testing"
	"time"
)

const (
	// patience bounds every wait. It is long so that a busy machine fails no test.
	patience     = 90 * time.Second
	pollInterval = 10 * time.Millisecond
)

// cleanups are the undoing of what the tests of one package share.
var cleanups struct {
	sync.Mutex
	funcs []func()
}

// packageScope is a test whose cleanups wait for the end of Main.
type packageScope struct{ testing.TB }

func (packageScope) Cleanup(f func()) {
	cleanups.Lock()
	defer cleanups.Unlock()
	cleanups.funcs = append(cleanups.funcs, f)
}

// Main runs a package's tests and then stops the servers that they shared.
func Main(m *testing.M) int {
	code := m.Run()
	cleanups.Lock()
	defer cleanups.Unlock()
	for _, cleanup := range slices.Backward(cleanups.funcs) {
		cleanup()
	}
	return code
}

// shared is a value that the first test to need it makes for its whole package.
type shared[T comparable] struct {
	mu    sync.Mutex
	value T
}

func (s *shared[T]) get(t testing.TB, build func(testing.TB) T) T {
	t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	var unset T
	if s.value == unset {
		s.value = build(packageScope{t})
	}
	return s.value
}

// Eventually waits until cond holds, and fails the test if it never does.
func Eventually(t testing.TB, what string, cond func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !cond(); time.Sleep(pollInterval) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up after %s waiting for: %s", patience, what)
		}
	}
}

// FreeAddr returns a loopback TCP address that stays the test's own until it ends.
//
// The port lies below the range that outgoing connections use, and the UDP port of
// the same number is held as a lock against other test processes.
func FreeAddr(t testing.TB) string {
	t.Helper()
	const firstPort, ports, attempts = 12000, 20000, 1000
	for range attempts {
		addr := fmt.Sprintf("127.0.0.1:%d", firstPort+rand.IntN(ports))
		lock, err := net.ListenPacket("udp", addr)
		if err != nil {
			continue
		}
		t.Cleanup(func() { _ = lock.Close() })
		if probe, err := net.Listen("tcp", addr); err == nil {
			must(t, probe.Close())
			return addr
		}
	}
	t.Fatal("found no free port on loopback")
	return ""
}

// Listening reports whether addr accepts a connection.
func Listening(addr string) bool {
	conn, err := net.DialTimeout("tcp", addr, time.Second)
	return err == nil && conn.Close() == nil
}

// Port returns the port of a host:port address.
func Port(addr string) string {
	_, port, _ := net.SplitHostPort(addr)
	return port
}

// tempDir has a shorter path than t.TempDir, which may not fit a Unix socket's name.
func tempDir(t testing.TB) string {
	t.Helper()
	dir, err := os.MkdirTemp("", "idmint-test-")
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
