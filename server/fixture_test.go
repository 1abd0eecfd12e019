package server_test

import (
	"context"
	"crypto/tls"
	"io"
	"net"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/tidwall/redcon"
	"go.uber.org/goleak"
	"go.uber.org/zap"

	"idmint/server"
	"idmint/server/resptest"
	"idmint/testenv"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// counter is a handler with just enough commands to work the connection loop.
type counter struct{ locked bool }

type counterSession struct {
	ctx    context.Context
	link   server.Link
	locked bool
	count  int64
}

func (h counter) Open(ctx context.Context, link server.Link) server.Session {
	return &counterSession{ctx: ctx, link: link, locked: h.locked}
}

func (s *counterSession) Authenticated() bool { return !s.locked }
func (*counterSession) Rest()                 {}
func (*counterSession) Size() int             { return 0 }
func (*counterSession) Close()                {}

func (s *counterSession) Serve(requests []server.Request, out []byte) (_ []byte, err error) {
	for _, request := range requests {
		for range request.Repeat {
			if out, err = s.answer(request.Args, out); err != nil {
				return out, err
			}
		}
	}
	return out, nil
}

func (s *counterSession) answer(args [][]byte, out []byte) ([]byte, error) {
	switch string(args[0]) {
	case "FILL":
		size, _ := strconv.Atoi(string(args[1]))
		return s.link.Flush(append(out, filling(size)...))
	case "AUTH":
		s.locked = false
	case "HANG":
		<-s.ctx.Done()
	case "PANIC":
		panic("as asked")
	case "QUIT":
		return redcon.AppendOK(out), io.EOF
	}
	s.count++
	return redcon.AppendInt(out, s.count), nil
}

func filling(size int) string { return resptest.Bulk(strings.Repeat("x", size)) }

// counting returns the replies to n commands.
func counting(n int64) string {
	var replies []byte
	for i := range n {
		replies = redcon.AppendInt(replies, i+1)
	}
	return string(replies)
}

type fixture struct {
	*server.Server
	t       *testing.T
	options server.Options
}

func start(t *testing.T, handler counter, options server.Options) fixture {
	t.Helper()
	if options.Log = zap.NewNop(); options.UnixPath == "" {
		options.Address = "127.0.0.1:0"
	}
	s, err := server.Listen(options)
	if err != nil {
		t.Fatal(err)
	}
	s.Start(handler)
	t.Cleanup(func() {
		_ = s.Shutdown(t.Context())
		if stats := s.Stats(); stats.BufferedBytes != 0 || stats.Connections != 0 {
			t.Errorf("left after the stop: %+v", stats)
		}
	})
	return fixture{s, t, options}
}

func (f fixture) dial() *resptest.Client {
	f.t.Helper()
	conn, err := net.Dial(f.Addr().Network(), f.Addr().String())
	if err != nil {
		f.t.Fatal(err)
	}
	if f.options.TLS != nil {
		conn = tls.Client(conn, f.options.TLS)
	}
	return resptest.On(f.t, conn)
}

func (f fixture) await(what string, cond func(server.Stats) bool) {
	f.t.Helper()
	testenv.Eventually(f.t, what, func() bool { return cond(f.Stats()) })
}

func eachTransport(t *testing.T, test func(*testing.T, fixture)) {
	for name, options := range map[string]server.Options{
		"tcp": {}, "tls": {TLS: resptest.NewIdentity(t).Config}, "unix": {UnixPath: filepath.Join(t.TempDir(), "s")},
	} {
		t.Run(name, func(t *testing.T) { test(t, start(t, counter{}, options)) })
	}
}
