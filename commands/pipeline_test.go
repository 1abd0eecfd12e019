package commands

import (
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"idmint/backends"
	"idmint/server/resptest"
)

// tallies is a family whose keys count to a limit, and come to hand a few numbers at a time.
type tallies struct {
	mu         sync.Mutex
	last, held map[string]int64
}

func (f *tallies) draw(c *Call, mayWait bool) bool {
	const limit, lease = 40, 7
	f.mu.Lock()
	defer f.mu.Unlock()
	key := c.Text(1)
	if f.held[key] == 0 && mayWait {
		f.held[key] = min(lease, limit-f.last[key])
	}
	n := min(f.held[key], int64(c.Repeat))
	if n > 0 {
		c.IntRange(backends.Range{First: f.last[key] + 1, Last: f.last[key] + n})
		c.Repeat, f.last[key], f.held[key] = int(n), f.last[key]+n, f.held[key]-n
	}
	return n > 0
}

func tallyTable() *Table {
	f := &tallies{last: map[string]int64{}, held: map[string]int64{}}
	run := func(c *Call) error {
		if !f.draw(c, true) {
			return errors.New("spent")
		}
		return nil
	}
	return NewTable(Settings{}, []Command{
		{Name: "DRAW", Arity: 2, Keys: FirstKey, Draws: true, Waits: true, Overlap: ByKey, Run: run, Try: func(c *Call) bool { return f.draw(c, false) }},
		{Name: "ONE", Arity: 2, Waits: true, Overlap: ByKey, Run: run},
		{Name: "MANY", Arity: 2, Stretch: func(calls []*Call) {
			for _, c := range calls {
				if err := run(c); err != nil {
					c.Fail(err)
				}
			}
		}},
	})
}

func TestAPipelineGetsTheRepliesThatItsCommandsWouldGetAlone(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		inMulti := rapid.Bool().Draw(t, "in MULTI")
		keys := []string{"a", "b", "c", "d"}
		if !inMulti {
			keys = append(keys, "too many", strings.Repeat("k", 256))
		}
		var lines []string
		for _, name := range rapid.SliceOf(rapid.SampledFrom([]string{"DRAW", "draw", "ONE", "MANY", "ECHO"})).Draw(t, "names") {
			for _, key := range rapid.SliceOf(rapid.SampledFrom(keys)).Draw(t, "keys") {
				lines = append(lines, slices.Repeat([]string{name + " " + key}, rapid.IntRange(1, 12).Draw(t, "repeat"))...)
			}
		}
		want, alone := "", tallyTable()
		for _, line := range lines {
			want += answerLines(alone, line)
		}
		if inMulti {
			want = fmt.Sprintf("+OK\r\n%s*%d\r\n%s", strings.Repeat("+QUEUED\r\n", len(lines)), len(lines), want)
			lines = slices.Concat([]string{"MULTI"}, lines, []string{"EXEC"})
		}
		if got := answerLines(tallyTable(), lines...); got != want {
			t.Fatalf("got %q\nwant %q", got, want)
		}
	})
}

func TestRunsAndStretchesArriveAsOneCall(t *testing.T) {
	var sizes []int
	table := NewTable(Settings{}, []Command{
		{Name: "RUN", Arity: 1, Draws: true, Run: func(c *Call) error { sizes = append(sizes, c.Repeat); return io.EOF }},
		{Name: "ADD", Arity: 2, Stretch: func(calls []*Call) { sizes = append(sizes, len(calls)) }},
	})
	lines := slices.Concat([]string{"RUN", "RUN", "RUN", "ADD a"}, slices.Repeat([]string{"ADD b"}, maxStretch+1))
	answerLines(table, slices.Concat(lines, []string{"MULTI"}, lines, []string{"EXEC"})...)
	if want := []int{3, maxStretch, 2, 3, maxStretch, 2}; !slices.Equal(sizes, want) {
		t.Fatalf("got %v, want %v", sizes, want)
	}
}

func TestCallsOnDifferentKeysWaitTogether(t *testing.T) {
	var together sync.WaitGroup
	together.Add(maxOverlap)
	table := NewTable(Settings{}, []Command{{Name: "MEET", Arity: 2, Waits: true, Overlap: ByKey, Run: func(c *Call) error {
		together.Done()
		together.Wait()
		return ping(c)
	}}})
	var lines []string
	var want strings.Builder
	for i := range maxOverlap {
		lines = append(lines, fmt.Sprint("MEET ", i))
		want.WriteString(resptest.Bulk(fmt.Sprint(i)))
	}
	if got := answerLines(table, lines...); got != want.String() {
		t.Fatalf("got %q", got)
	}
}

func TestEarlierRepliesDoNotWaitForTheStore(t *testing.T) {
	store := make(chan struct{})
	defer close(store)
	wait := func(c *Call) error { <-store; return replyOK(c) }
	client := dialTable(t,
		Command{Name: "RUN", Arity: 1, Waits: true, Run: wait},
		Command{Name: "STRETCH", Arity: 1, Stretch: func(calls []*Call) { _ = wait(calls[0]) }})
	client.Send("PING\r\nRUN\r\nSTRETCH\r\n")
	for _, want := range []string{"+PONG\r\n", "+OK\r\n"} {
		client.Expect(want)
		store <- struct{}{}
	}
	client.Expect("+OK\r\n")
}

func TestALongChainOnOneKeyIsAnsweredInParts(t *testing.T) {
	store := make(chan struct{}, maxChain)
	defer close(store)
	client := dialTable(t, Command{Name: "SET", Arity: 3, Waits: true, Overlap: ByKey, Run: func(c *Call) error { <-store; return replyOK(c) }})
	client.Send(strings.Repeat("SET k 1\r\nSET k 2\r\n", maxChain))
	for range 2 {
		for range maxChain {
			store <- struct{}{}
		}
		client.Expect(strings.Repeat("+OK\r\n", maxChain))
	}
}

func TestAPanicAnywhereCostsOnlyItsConnection(t *testing.T) {
	addr := serveTable(t, Settings{}, []Command{
		{Name: "BOOM", Arity: 2, Waits: true, Overlap: ByKey, Run: func(c *Call) error { c.Portion(backends.MaxDraw); panic("boom") }},
		{Name: "LARGE", Arity: 1, Run: func(c *Call) error { c.Portion(backends.MaxDraw); return replyOK(c) }},
	})
	for _, input := range slices.Repeat([]string{"BOOM a\r\n", "BOOM a\r\nBOOM b\r\nBOOM c\r\n"}, maxLargeDraws/2) {
		client := resptest.Dial(t, addr)
		client.Send(input)
		if rest := client.Rest(); rest != "" {
			t.Fatalf("got %q", rest)
		}
	}
	resptest.Dial(t, addr).Check("LARGE", "+OK")
}

func TestAnOversizedTransactionIsRefusedWhole(t *testing.T) {
	echoes := slices.Repeat([]string{"ECHO " + strings.Repeat("x", 1<<16)}, maxQueueBytes>>16)
	got := answerLines(NewTable(Settings{}), slices.Concat([]string{"MULTI", "PING"}, echoes, []string{"PING", "EXEC", "PING"})...)
	want := "-ERR " + errQueueFull.Error() + "\r\n+QUEUED\r\n-EXECABORT Transaction discarded because of previous errors.\r\n+PONG\r\n"
	if !strings.HasSuffix(got, want) {
		t.Fatalf("got %q", got[max(0, len(got)-300):])
	}
}

func TestConsecutiveRepliesEqualSingleOnes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		near := int64(math.Pow10(rapid.IntRange(0, 18).Draw(t, "digits"))) + rapid.Int64Range(0, 300).Draw(t, "past")
		last := rapid.OneOf(rapid.Just(near), rapid.Just[int64](math.MaxInt64), rapid.Int64Min(0)).Draw(t, "last")
		r := backends.Range{First: max(0, last-rapid.Int64Range(0, 500).Draw(t, "more")), Last: last}
		var got, want Call
		got.IntRange(r)
		got.BulkRange(r)
		for _, single := range []func(int64){want.Int, want.BulkInt} {
			for i := range r.Len() {
				single(r.First + i)
			}
		}
		if string(got.out) != string(want.out) {
			t.Fatalf("got %q", got.out)
		}
	})
}

func TestTheLoopDoesNotAllocateForADraw(t *testing.T) {
	client := dialTable(t, Command{Name: "DRAW", Arity: 2, Keys: FirstKey, Draws: true, Run: func(c *Call) error {
		c.IntRange(backends.Range{First: 100, Last: 99 + int64(c.Repeat)})
		return nil
	}})
	a, b := resptest.Encode("draw", "a"), resptest.Encode("DRAW", "b")
	for _, input := range []string{a, strings.Repeat(a, 256), strings.Repeat(a+b, 128), "MULTI\r\n" + a + a + b + "EXEC\r\n"} {
		request := []byte(input + "PING\r\n")
		client.Send(string(request))
		size := len("+PONG\r\n")
		for reply := client.Reply(); reply != "+PONG\r\n"; reply = client.Reply() {
			size += len(reply)
		}
		replies := make([]byte, size)
		if allocations := testing.AllocsPerRun(200, func() {
			_, _ = client.Write(request)
			_, _ = io.ReadFull(client.Conn, replies)
		}); allocations > 0 {
			t.Errorf("%.40q: %v allocations", input, allocations)
		}
	}
}
