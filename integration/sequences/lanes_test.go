package sequences

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"idmint/integration/faults/history"
	"idmint/integration/faults/load"
	"idmint/integration/faults/talk"
	"idmint/testenv"
)

func TestLaneReplies(t *testing.T) {
	onEachStore(t, func(t *testing.T, node *testenv.Node, user *talk.Conn) {
		user.Script(`
			INCR a => 10
			INCRBY a 7 => 17
			SEQ.NEXT a 3 => [18 19 60]
			INCRBY a 11 => (error) ERR 10 consecutive
			INCRBY cold 11 => (error) ERR 10 consecutive
			INCRBY a 10 => 119
			SET a 135 => OK
			INCR a => 160
			SEQ.CREATE b STRICT START 65 MAX 112 => OK
			INCR b => 65
			INCRBY b 11 => (error) ERR 10 consecutive
			INCRBY b 3 => 68
			SEQ.NEXT b 4 => [69 110 111 112]
			INCR b => (error) ERR MAX
			SEQ.CREATE c SCRAMBLE 8 => (error) ERR KEY
			SEQ.CREATE d FORMAT N{n:3} => OK
			SEQ.NEXT d => N010`)
		restartCleanly(t, node)
		user.Script("INCR a => 161")
	}, "--lane", "1/5", "--lane-block", "10")
}

func TestLaneIsFixedWhenTheStoreIsMade(t *testing.T) {
	onEachStore(t, func(t *testing.T, node *testenv.Node, user *talk.Conn) {
		user.Script("SEQ.NEXT a 3 => [2 5 8]")
		node.Stop(t)
		for _, other := range [][]string{{"--lane", "1/3"}, {"--lane", "2/4"}, {"--lane", "2/3", "--lane-block", "2"}} {
			node.Relaunch(t, other...)
			if node.Wait(t) == 0 || !strings.Contains(node.Log(), "2/3") {
				t.Fatalf("%v was not refused with the store's lane", other)
			}
		}
		node.Restart(t, "--lane-block", "1")
		user.Script("INCR a => 11")
	}, "--lane", "2/3", "--lane-block", "1")
}

func TestFiveLanesIssueDisjointIDsAcrossRestarts(t *testing.T) {
	t.Parallel()
	const lanes, key = 5, "2b7e151628aed2a6abf7158809cf4f3c"
	for _, block := range []string{"1", "100"} {
		t.Run("block "+block, func(t *testing.T) {
			works := []load.Work{
				{Series: history.New("segments", history.Rising), Command: "INCR plain", Depth: 137},
				{Series: history.New("strict", history.Rising), Command: "SEQ.NEXT strict 7", Yield: 7},
				{Series: history.New("scrambled", history.Unique), Command: "SEQ.NEXT scrambled 50", Yield: 50},
				{Series: history.New("snowflakes", history.Rising), Command: "SNOWFLAKE.NEXT 100", Yield: 100},
			}
			clients := load.New(t)
			nodes := make([]*testenv.Node, lanes)
			for i := range nodes {
				nodes[i] = testenv.StartNode(t, "--lane", fmt.Sprintf("%d/%d", i, lanes), "--lane-block", block)
				talk.To(t, nodes[i]).Script("SEQ.CREATE strict STRICT => OK\nSEQ.CREATE scrambled SCRAMBLE 12 KEY " + key + " => OK")
				for _, work := range works {
					work.Pause = 20 * time.Millisecond
					clients.Start(nodes[i], work)
				}
			}
			for _, node := range nodes {
				clients.AwaitService()
				restartCleanly(t, node)
				clients.AwaitService()
				node.Restart(t)
			}
			clients.AwaitService()
			clients.Stop()
			clients.Check()
		})
	}
}

// startLanePeers starts one embedded node for each lane, each knowing the others.
func startLanePeers(t *testing.T, lanes ...string) []*talk.Conn {
	t.Helper()
	addrs := make([]string, len(lanes))
	for i := range addrs {
		addrs[i] = testenv.FreeAddr(t)
	}
	users := make([]*talk.Conn, len(lanes))
	for i, lane := range lanes {
		var peers []string
		for _, addr := range addrs {
			if addr != addrs[i] {
				peers = append(peers, "redis://"+addr)
			}
		}
		users[i] = talk.To(t, testenv.StartNode(t,
			"--listen", addrs[i], "--lane", lane, "--lane-block", "100", "--lane-peers", strings.Join(peers, ",")))
	}
	return users
}

func TestQuietLaneKeepsUpAndIdleLanesStayPut(t *testing.T) {
	t.Parallel()
	const round = 3 * 100 // IDs until a lane's next block
	users := startLanePeers(t, "0/3", "1/3", "2/3")
	busy, quiet := users[0], users[1]
	resting := make([]int64, len(users))
	for i, user := range users {
		resting[i] = user.Int("INCR idle")
	}

	type position struct {
		at time.Time
		id int64
	}
	var trail []position
	const lag, watch = 5 * time.Second, 10 * time.Second
	for start := time.Now(); time.Since(start) < watch; time.Sleep(20 * time.Millisecond) {
		trail = append(trail, position{time.Now(), busy.Int("INCRBY orders 100")})
		got := quiet.Int("INCR orders")
		for ; time.Since(trail[0].at) > lag; trail = trail[1:] {
			if got < trail[0].id {
				t.Fatalf("the quiet lane issued %d, which the busy one passed over %v ago", got, lag)
			}
		}
		if lead := got - trail[len(trail)-1].id; lead > 2*round {
			t.Fatalf("the quiet lane is %d ahead of the busy one", lead)
		}
	}
	for i, user := range users {
		if moved := user.Int("INCR idle") - resting[i]; moved > round {
			t.Errorf("the idle sequence moved by %d in lane %d", moved, i)
		}
	}
}

func TestNodeRefusesToShareALaneWithAPeer(t *testing.T) {
	t.Parallel()
	peer := testenv.StartNode(t, "--lane", "0/2")
	for _, lane := range []string{"0/2", "1/3"} {
		node := testenv.LaunchNode(t, "--lane", lane, "--lane-peers", "redis://"+peer.Addr)
		if node.Wait(t) == 0 || !strings.Contains(node.Log(), "0/2") {
			t.Errorf("lane %s beside 0/2 was not refused with the reason", lane)
		}
	}
}
