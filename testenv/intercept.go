package testenv

import (
	"io"
	"net"
	"regexp"
	"sync"
	"sync/atomic"
	"testing"
)

// Interception acts once, on a request that matches. Its functions may block, and may be nil.
type Interception struct {
	Request       *regexp.Regexp
	Skip          int64 // how many matches pass first
	BeforeRequest func()
	BeforeReply   func() (deliver bool) // false cuts the connection; also called if the server hangs up instead
	matches       atomic.Int64
}

// Intercept starts a proxy to target and returns its address. The test fails if it never acts.
func Intercept(t testing.TB, target string, interception *Interception) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() {
		_ = listener.Close()
		if interception.matches.Load() <= interception.Skip {
			t.Errorf("too few requests matched %s", interception.Request)
		}
	})
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go interception.relay(client, target)
		}
	}()
	return listener.Addr().String()
}

func (i *Interception) relay(client net.Conn, target string) {
	defer client.Close()
	server, err := net.Dial("tcp", target)
	if err != nil {
		return
	}
	defer server.Close()
	var awaitsReply atomic.Bool
	deliver := func() bool { return !awaitsReply.Swap(false) || i.BeforeReply == nil || i.BeforeReply() }
	var requests sync.WaitGroup
	requests.Go(func() {
		defer server.(*net.TCPConn).CloseWrite() //nolint:errcheck // fails only if the server has gone
		_, _ = io.Copy(writerFunc(func(request []byte) (int, error) {
			if i.matches.Load() <= i.Skip && i.Request.Match(request) && i.matches.Add(1) == i.Skip+1 {
				if i.BeforeRequest != nil {
					i.BeforeRequest()
				}
				awaitsReply.Store(true)
			}
			return server.Write(request)
		}), client)
	})
	_, _ = io.Copy(writerFunc(func(reply []byte) (int, error) {
		if !deliver() {
			return 0, io.ErrClosedPipe
		}
		return client.Write(reply)
	}), server)
	_ = client.Close()
	requests.Wait()
	deliver()
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }
