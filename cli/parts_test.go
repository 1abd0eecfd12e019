package cli

import (
	"context"
	"testing"
	"time"

	"github.com/alecthomas/kong"
	"go.uber.org/goleak"
	"go.uber.org/zap"

	"idmint/conf"
	"idmint/server"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m, goleak.IgnoreAnyFunction("os/signal.loop")) }

// runParts starts a whole node in this process, on an embedded store.
func runParts(t testing.TB) *parts {
	var command serveCommand
	args := []string{"--listen", "127.0.0.1:0", "--data-dir", t.TempDir()}
	if _, err := kong.Must(&command, kong.Bind(&conf.Logging{})).Parse(args); err != nil {
		t.Fatal(err)
	}
	p := &parts{}
	if err := p.build(context.Background(), &command.Settings, func(time.Duration) {}, zap.NewNop()); err != nil {
		t.Fatal(err)
	}
	failed := make(chan error, 1)
	stop := p.run(failed)
	t.Cleanup(func() { stop(); _ = p.close() })
	select {
	case <-p.node.Settled():
	case err := <-failed:
		t.Fatal(err)
	}
	return p
}

// unflushed is a link on which replies pile up.
type unflushed struct{}

func (unflushed) Flush(out []byte) ([]byte, error) { return out, nil }
func (unflushed) Peer() server.Peer                { return server.Peer{} }

func TestAWarmDrawAllocatesNothing(t *testing.T) {
	session := runParts(t).table.Open(t.Context(), unflushed{})
	defer session.Close()
	const repeat = 3
	setup, _ := scriptRequests("SEQ.CREATE k STEP 1000000", 1)
	out, _ := session.Serve(setup, nil)
	for _, line := range []string{"INCR k", "INCRBY k 1", "INCRBY k 5", "SEQ.NEXT k"} {
		requests, _ := scriptRequests(line, repeat)
		allocations := testing.AllocsPerRun(200, func() {
			requests[0].Repeat = repeat
			out, _ = session.Serve(requests, out[:0])
		})
		if allocations > 0 || out[0] == '-' {
			t.Errorf("%s: %v allocations for %q", line, allocations, out)
		}
	}
}
