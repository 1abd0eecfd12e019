//go:build bench && linux

package bench

import (
	"bytes"
	"errors"
	"fmt"
	"net/netip"
	"runtime"
	"slices"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

const (
	connections = 50
	// stallTime is how long the generator waits for a reply before it gives up.
	stallTime = 5 * time.Second
)

// burst is what one connection writes at once.
type burst struct {
	request []byte
	keys    []string // for each ID, the key within which it must be unique; nil if they share one
}

// script is a load for a RESP server. Every burst has replies of the same form.
type script struct {
	bursts      []burst // sent in turn, starting over at the end
	limit       int     // of bursts sent; zero for none
	ids, lines  int     // in the replies to one burst
	shape       shape
	connections int
	interval    time.Duration // between bursts, answered or not; zero sends each when the last is answered
}

// flight is a burst that awaits its replies.
type flight struct {
	burst *burst
	due   time.Duration
}

// socket is one connection.
type socket struct {
	fd      int
	unread  []byte
	lines   int
	flights []flight
}

// generator plays a script from one thread, with prebuilt requests and plain epoll.
//
// It parses nothing while the clock runs, yet no error or nil escapes it. Either is one line
// where a bulk string is two, so the burst never completes; among integers it is the only dash.
type generator struct {
	script
	poll      int
	sockets   []socket
	events    []unix.EpollEvent
	buffer    []byte
	start     time.Time
	window    time.Duration
	sent      int
	latencies []time.Duration
	sampler   *sampler
}

func newGenerator(s script, window time.Duration) *generator {
	return &generator{
		script: s, window: window, sampler: newSampler(window),
		buffer: make([]byte, 64<<10), latencies: make([]time.Duration, 0, 1<<20),
	}
}

// play runs the script for the window, or to its limit, and checks the replies afterwards.
func (s script) play(t *testing.T, addr string, pids []int, window time.Duration) round {
	result, err := s.try(t, addr, pids, window)
	check(t, err)
	return result
}

func (s script) try(t *testing.T, addr string, pids []int, window time.Duration) (round, error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	g := newGenerator(s, window)
	defer g.close()
	err := g.dial(addr)
	if err != nil {
		return round{}, err
	}
	cost := meter(t, pids, func() { err = g.run() })
	if err != nil {
		return round{}, err
	}
	prints, err := g.sampler.verify(s, g.start)
	return round{cost, len(g.latencies) * s.ids, g.latencies, prints}, err
}

func (g *generator) dial(addr string) (err error) {
	if g.poll, err = unix.EpollCreate1(unix.EPOLL_CLOEXEC); err != nil {
		return err
	}
	target := netip.MustParseAddrPort(addr)
	g.events = make([]unix.EpollEvent, g.connections)
	for i := range g.connections {
		fd, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
		if err != nil {
			return err
		}
		g.sockets = append(g.sockets, socket{fd: fd})
		patience := unix.NsecToTimeval(stallTime.Nanoseconds())
		err = errors.Join(
			unix.Connect(fd, &unix.SockaddrInet4{Addr: target.Addr().As4(), Port: int(target.Port())}),
			unix.SetsockoptInt(fd, unix.IPPROTO_TCP, unix.TCP_NODELAY, 1),
			unix.SetsockoptTimeval(fd, unix.SOL_SOCKET, unix.SO_SNDTIMEO, &patience),
			unix.EpollCtl(g.poll, unix.EPOLL_CTL_ADD, fd, &unix.EpollEvent{Events: unix.EPOLLIN, Fd: int32(i)}),
			greet(fd))
		if err != nil {
			return err
		}
	}
	return nil
}

// greet waits until the server has accepted the connection, which is no part of the load.
func greet(fd int) error {
	if _, err := unix.Write(fd, []byte("PING\r\n")); err != nil {
		return err
	}
	_, err := unix.Read(fd, make([]byte, 64))
	return err
}

func (g *generator) close() {
	for _, c := range g.sockets {
		_ = unix.Close(c.fd)
	}
	_ = unix.Close(g.poll)
}

func (g *generator) run() error {
	g.start = time.Now()
	if g.interval > 0 {
		return g.runPaced()
	}
	for i := range g.sockets {
		if err := g.send(&g.sockets[i], time.Since(g.start)); err != nil {
			return err
		}
	}
	return g.drain()
}

// runPaced times each burst from when it was due, so a stall counts against all that it delays.
// It spins, because the gaps are shorter than a sleep.
func (g *generator) runPaced() error {
	for due := time.Duration(0); due < g.window; {
		if time.Since(g.start) >= due {
			if err := g.send(&g.sockets[g.sent%len(g.sockets)], due); err != nil {
				return err
			}
			due += g.interval
		}
		if _, err := g.await(0); err != nil {
			return err
		}
	}
	return g.drain()
}

func (g *generator) drain() error {
	for len(g.latencies) < g.sent {
		timedOut, err := g.await(stallTime)
		if err != nil {
			return err
		}
		if timedOut {
			stuck := slices.IndexFunc(g.sockets, func(c socket) bool { return len(c.flights) > 0 })
			return fault("replies are missing", g.sockets[stuck].unread)
		}
	}
	return nil
}

func (g *generator) await(patience time.Duration) (timedOut bool, err error) {
	ready, err := unix.EpollWait(g.poll, g.events, int(patience.Milliseconds()))
	if errors.Is(err, unix.EINTR) {
		return false, nil
	}
	for i := 0; i < ready && err == nil; i++ {
		err = g.receive(&g.sockets[g.events[i].Fd])
	}
	return ready == 0, err
}

func (g *generator) send(c *socket, due time.Duration) error {
	if due >= g.window || g.limit > 0 && g.sent == g.limit {
		return nil
	}
	next := &g.bursts[g.sent%len(g.bursts)]
	g.sent++
	c.flights = append(c.flights, flight{next, due})
	if n, err := unix.Write(c.fd, next.request); n < len(next.request) {
		return errors.Join(errors.New("the server stopped reading"), err)
	}
	return nil
}

// receive reads into a buffer that all sockets share, which therefore stays in the cache.
func (g *generator) receive(c *socket) error {
	n, err := unix.Read(c.fd, g.buffer)
	if n <= 0 {
		return errors.Join(fault("the server hung up", c.unread), err)
	}
	now, received := time.Since(g.start), g.buffer[:n]
	c.lines += bytes.Count(received, []byte{'\n'})
	if len(c.unread) > 0 {
		c.unread = append(c.unread, received...)
		received = c.unread
	}
	for ; c.lines >= g.lines; c.lines -= g.lines {
		replies := withoutLastLines(received, c.lines-g.lines)
		if len(c.flights) == 0 || g.shape.integer && bytes.IndexByte(replies, '-') >= 0 {
			return fault("unexpected reply", received)
		}
		g.latencies = append(g.latencies, now-c.flights[0].due)
		g.sampler.offer(c.flights[0], now, replies, g.ids)
		received, c.flights = received[len(replies):], slices.Delete(c.flights, 0, 1)
	}
	if len(received) != len(c.unread) {
		c.unread = append(c.unread[:0], received...)
	}
	if g.interval == 0 && len(c.flights) == 0 {
		return g.send(c, now)
	}
	return nil
}

// withoutLastLines drops count whole lines, and any unfinished one, from the end of text.
func withoutLastLines(text []byte, count int) []byte {
	end := len(text)
	for range count + 1 {
		end = bytes.LastIndexByte(text[:end], '\n')
	}
	return text[:end+1]
}

// fault quotes what was received, from the first error or nil if there is one.
func fault(what string, received []byte) error {
	if at := refusal.FindIndex(received); at != nil {
		received = received[at[0]:]
	}
	return fmt.Errorf("%s: %.200q", what, received)
}
