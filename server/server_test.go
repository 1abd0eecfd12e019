package server_test

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"go.uber.org/zap"

	"idmint/server"
	"idmint/server/resptest"
)

var next = resptest.Encode("NEXT")

func TestAClientThatWritesEverythingFirstGetsEveryReply(t *testing.T) {
	const n = 3_000_000
	want := counting(n)
	eachTransport(t, func(_ *testing.T, f fixture) {
		client := f.dial()
		client.Send(strings.Repeat(next, n))
		client.Expect(want)
	})
}

func TestAHalfClosedClientGetsItsRepliesAndTheEnd(t *testing.T) {
	eachTransport(t, func(t *testing.T, f fixture) {
		client := f.dial()
		client.Check("NEXT", ":1")
		client.Send("FILL 8000000\r\nNEXT\r\n")
		if err := client.Conn.(interface{ CloseWrite() error }).CloseWrite(); err != nil {
			t.Fatal(err)
		}
		if client.Rest() != filling(8_000_000)+":2\r\n" {
			t.Fatal("replies are missing")
		}
	})
}

func TestNothingRunsAfterTheLastWordButAllBeforeIsAnswered(t *testing.T) {
	eachTransport(t, func(t *testing.T, f fixture) {
		bystander := f.dial()
		for last, want := range map[string]string{
			"QUIT\r\n":                       "+OK\r\n",
			"*1\r\n$9223372036854775807\r\n": "-ERR Protocol error: invalid bulk length\r\n",
			"*1\r\n\r\n":                     "-ERR Protocol error: expected '$', got ' '\r\n",
			"post / HTTP/1.1\r\n":            "-ERR Protocol error: this port speaks the Redis protocol, not HTTP\r\n",
			"Host: localhost\r\n":            "-ERR Protocol error: this port speaks the Redis protocol, not HTTP\r\n",
		} {
			client := f.dial()
			client.Send(next + next + last + strings.Repeat(next, 500_000))
			if got := client.Rest(); got != counting(2)+want {
				t.Errorf("%q: got %.200q", last, got)
			}
		}
		bystander.Check("NEXT", ":1")
	})
}

func TestADrainDeliversTheReplyToEveryCommandThatRan(t *testing.T) {
	eachTransport(t, func(t *testing.T, f fixture) {
		idle, client := f.dial(), f.dial()
		idle.Check("NEXT", ":1")
		client.Send(strings.Repeat(next, 1_000_000))
		stopped := make(chan error)
		go func() { stopped <- f.Shutdown(context.Background()) }()
		if rest := idle.Rest(); rest != "" {
			t.Errorf("the idle client got %q", rest)
		}
		client.Send(strings.Repeat(next, 1_000_000))
		got := client.Rest()
		if err := <-stopped; err != nil {
			t.Error(err)
		}
		if ran := f.Stats().Commands - 1; ran == 0 || got != counting(ran) {
			t.Errorf("%d commands ran, and %d were answered", ran, strings.Count(got, "\n"))
		}
	})
}

func TestADrainThatRunsOutOfTimeEndsTheCommands(t *testing.T) {
	f := start(t, counter{}, server.Options{})
	f.dial().Send("HANG\r\n")
	f.await("the command runs", func(s server.Stats) bool { return s.Commands == 1 })
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := f.Shutdown(ctx); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
}

func TestAPanicCostsOnlyItsConnection(t *testing.T) {
	f := start(t, counter{}, server.Options{})
	bystander, client := f.dial(), f.dial()
	client.Check("NEXT", ":1")
	client.Send("PANIC\r\n")
	if rest := client.Rest(); rest != "" || f.Stats().Panics != 1 {
		t.Errorf("got %q, %+v", rest, f.Stats())
	}
	bystander.Check("NEXT", ":1")
}

func TestAReaderMayAskForMoreThanTheLimitOfUnreadReplies(t *testing.T) {
	f := start(t, counter{}, server.Options{Limits: server.Limits{UnreadBytes: 1 << 20}})
	client := f.dial()
	client.Send(strings.Repeat("FILL 2000000\r\n", 20))
	client.Expect(strings.Repeat(filling(2_000_000), 20))
}

func TestAClientThatNeverReadsIsDropped(t *testing.T) {
	for name, test := range map[string]struct {
		handler counter
		limits  server.Limits
	}{
		"at its own limit": {limits: server.Limits{UnreadBytes: 4 << 20}},
		"at the total":     {limits: server.Limits{BudgetBytes: 4 << 20}},
		"before AUTH":      {handler: counter{locked: true}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := start(t, test.handler, server.Options{Limits: test.limits})
			bystander := f.dial()
			bystander.Check("AUTH", ":1")
			f.dial().Send(strings.Repeat("FILL 1000000\r\n", 100))
			f.await("it is dropped", func(s server.Stats) bool {
				if s.BufferedBytes > 8<<20 {
					t.Fatalf("%d bytes are buffered", s.BufferedBytes)
				}
				return s.Dropped == 1 && s.Connections == 1
			})
			bystander.Check("NEXT", ":2")
		})
	}
}

func TestUnfinishedCommandsShareTheBudgetAndTheLargestGoes(t *testing.T) {
	f := start(t, counter{}, server.Options{Limits: server.Limits{BudgetBytes: 5 << 20}})
	large, small := f.dial(), f.dial()
	large.Send("*1\r\n$9000000\r\n" + strings.Repeat("x", 3<<20))
	f.await("it is buffered", func(s server.Stats) bool { return s.BufferedBytes > 3<<20 })
	small.Send(strings.TrimSuffix(resptest.Encode(strings.Repeat("x", 3<<19)), "\r\n"))
	f.await("one is dropped", func(s server.Stats) bool { return s.Dropped == 1 && s.Connections == 1 })
	small.Check("", ":1")
}

func TestBuffersShrinkAfterABurst(t *testing.T) {
	eachTransport(t, func(_ *testing.T, f fixture) {
		client := f.dial()
		client.Send(strings.Repeat(next, 50_000) + resptest.Encode(strings.Repeat("x", 1<<20)) + "NE")
		client.Expect(counting(50_001))
		f.await("they shrink", func(s server.Stats) bool { return s.BufferedBytes <= 2<<10 })
		client.Check("XT", ":50002")
	})
}

func TestAuthLiftsTheLimitsWithinAPipeline(t *testing.T) {
	f := start(t, counter{locked: true}, server.Options{})
	long := resptest.Encode(strings.Fields(strings.Repeat("x ", 11))...)
	stranger, user := f.dial(), f.dial()
	stranger.Send(long + "AUTH\r\n")
	stranger.Expect("-ERR Protocol error: unauthenticated multibulk length\r\n")
	user.Send("AUTH\r\n" + long)
	user.Expect(counting(2))
}

func TestAStrangerCannotKeepAConnection(t *testing.T) {
	limits := server.Limits{AuthTime: 500 * time.Millisecond}
	for _, options := range []server.Options{{Limits: limits}, {Limits: limits, TLS: resptest.NewIdentity(t).Config}} {
		f := start(t, counter{locked: true}, options)
		_, _ = io.Copy(io.Discard, resptest.Dial(t, f.Addr().String()))
		f.await("it is closed", func(s server.Stats) bool { return s.Accepted == 1 && s.Connections == 0 })
	}
}

func TestTheConnectionLimit(t *testing.T) {
	f := start(t, counter{}, server.Options{Limits: server.Limits{Connections: 1}})
	first := f.dial()
	first.Check("NEXT", ":1")
	if got := f.dial().Rest(); got != "-ERR max number of clients reached\r\n" {
		t.Fatalf("got %q", got)
	}
	_ = first.Close()
	f.await("the place is free", func(s server.Stats) bool { return s.Connections == 0 && s.Rejected == 1 })
	f.dial().Check("NEXT", ":1")
}

func TestOnlyAStaleUnixSocketIsReplaced(t *testing.T) {
	dir := t.TempDir()
	socket, file := filepath.Join(dir, "s"), filepath.Join(dir, "f")
	stale, err := net.ListenUnix("unix", &net.UnixAddr{Name: socket})
	if err := errors.Join(err, os.WriteFile(file, nil, 0o600)); err != nil {
		t.Fatal(err)
	}
	stale.SetUnlinkOnClose(false)
	_ = stale.Close()
	f := start(t, counter{}, server.Options{UnixPath: socket})
	for _, taken := range []string{socket, file} {
		if _, err := server.Listen(server.Options{Address: "127.0.0.1:0", UnixPath: taken, Log: zap.NewNop()}); err == nil {
			t.Errorf("took over %s", taken)
		}
	}
	f.dial().Check("NEXT", ":1")
}
