package sequences

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"idmint/integration/faults/history"
	"idmint/integration/faults/link"
	"idmint/integration/faults/load"
	"idmint/integration/faults/talk"
	"idmint/testenv"
)

func TestThreeNewNodesServeEverySchemeWithoutADuplicateOrAnError(t *testing.T) {
	const clientCount, incrs, timeBased, poolSize = 10, 10_000_000, 1_000_000, 100_000
	nodes, users := startCluster(t, 3)
	numbers := history.New("INCR", history.Rising)
	snowflakes := history.New("snowflakes", history.Rising)
	objectIDs := history.New("ObjectIds", history.Unique)
	clients := load.New(t)
	for i := range clientCount {
		clients.Start(nodes[i%len(nodes)],
			load.Work{Series: numbers, Command: "INCR orders", Depth: 1000, Rounds: incrs / clientCount / 1000},
			load.Work{Series: snowflakes, Command: "SNOWFLAKE.NEXT", Depth: 500, Rounds: timeBased / clientCount / 500},
			load.Work{Series: objectIDs, Command: "OBJECTID.NEXT", Text: true, Depth: 500, Rounds: timeBased / clientCount / 500})
	}
	batch := users[0].Field("id", "COUPON.GENERATE welcome %d", poolSize)
	testenv.Eventually(t, "the batch to go live", func() bool { return users[0].Field("state", "COUPON.BATCH %s", batch) == "live" })
	codes := history.New("codes", history.Unique)
	for i := range clientCount {
		clients.Start(nodes[i%len(nodes)], load.Work{Series: codes, Command: "SPOP welcome", Text: true, Depth: 64, Drains: true})
	}
	clients.Finish(incrs + 2*timeBased + poolSize)
}

func TestBurstOnASlowStoreGetsNoError(t *testing.T) {
	const clientCount, rounds = 1000, 20
	db := testenv.MySQL(t)
	network := link.New(t, db.Addr)
	node := testenv.StartNode(t, "--mysql", db.DSNVia(network.Addr))
	talk.To(t, node).Script("SEQ.CREATE burst STEP 10 => OK")
	network.Delay(50 * time.Millisecond)
	work := load.Work{Series: history.New("burst", history.Rising), Command: "INCR burst", Rounds: rounds}
	clients := load.New(t)
	clients.Start(node, slices.Repeat([]load.Work{work}, clientCount)...)
	clients.Finish(clientCount * rounds)
}

func TestSetOnOneNodeBindsTheOthers(t *testing.T) {
	t.Parallel()
	_, users := startCluster(t, 3)
	for _, rise := range []int64{1, 10, 1500, 1_000_000} {
		var highest int64
		for _, user := range users {
			highest = max(highest, user.Int("INCR orders"))
		}
		floor := highest + rise
		users[0].Script(fmt.Sprintf("SET orders %d => OK", floor))
		for i, user := range users {
			if got := user.Int("INCR orders"); got <= floor {
				t.Fatalf("node %d issued %d after SET %d", i, got, floor)
			}
		}
	}
}

func TestAlterAndDropOnOneNodeBindTheOthers(t *testing.T) {
	t.Parallel()
	_, users := startCluster(t, 2)
	a, b := users[0], users[1]
	a.Script("INCR orders => 1")
	b.Script("SETNX orders 7 => 0")
	last := b.Int("INCR orders")

	a.Script(fmt.Sprintf("SEQ.ALTER orders MAX %d => OK", last+1))
	b.Script(fmt.Sprintf("INCR orders => %d\nINCR orders => (error) ERR MAX", last+1))

	a.Script("SEQ.ALTER orders STRICT MAX 1000000 => OK")
	next := b.Int("INCR orders")
	if next <= last+1 {
		t.Fatalf("the first strict ID is %d, after %d", next, last+1)
	}
	a.Script(fmt.Sprintf("GET orders => %d\nINCR orders => %d", next, next+1))
	b.Script(fmt.Sprintf("GET orders => %d\nINCR orders => %d", next+1, next+2))

	b.Script("SEQ.ALTER orders SEGMENT => OK")
	last = a.Int("INCR orders")
	b.Script("SEQ.DROP orders => OK")
	a.Script("GET orders => (nil)\nEXISTS orders => 0")
	if got := b.Int("INCR orders"); got <= last {
		t.Fatalf("the sequence came back at %d, after %d", got, last)
	}
}

func TestAlteringUnderLoadRepeatsNothing(t *testing.T) {
	t.Parallel()
	nodes, users := startCluster(t, 3)
	series := history.New("orders", history.Rising)
	clients := load.New(t)
	for _, node := range nodes {
		clients.Start(node,
			load.Work{Series: series, Command: "INCR orders", Depth: 20, Pause: time.Millisecond},
			load.Work{Series: series, Command: "INCRBY orders 30", Yield: 30, Pause: time.Millisecond})
	}
	for i, change := range []string{"STRICT", "SEGMENT STEP 7", "STRICT", "SEGMENT", "STEP 5000", "STRICT", "SEGMENT"} {
		clients.AwaitService()
		users[i%len(users)].Script("SEQ.ALTER orders " + change + " => OK")
	}
	clients.AwaitService()
	clients.Stop()
	clients.Check()
	if failed := clients.Setbacks(); failed != 0 {
		t.Errorf("%d pipelines failed", failed)
	}
}

func TestIdleNodeDropsAStaleRange(t *testing.T) {
	t.Parallel()
	_, users := startCluster(t, 2, "--horizon", "1s")
	idle, busy := users[0], users[1]
	idle.Script("SEQ.CREATE orders STEP 1000000 => OK\nINCR orders => 1")
	ahead := busy.Int("INCRBY orders 5000000")
	// The wait asks too seldom to use up the range.
	testenv.Eventually(t, "the idle node to catch up", func() bool { return idle.Int("INCR orders") > ahead })
}
