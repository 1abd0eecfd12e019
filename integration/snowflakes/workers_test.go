package snowflakes

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"idmint/testenv"
)

func TestThreeNodesShareNoID(t *testing.T) {
	dsn := testenv.MySQL(t).DSN
	var nodes []*testenv.Node
	for range 3 {
		nodes = append(nodes, testenv.LaunchNode(t, "--mysql", dsn))
	}
	for _, node := range nodes {
		node.WaitReady(t)
	}
	for _, draw := range []string{"SNOWFLAKE.NEXT 100", "OBJECTID.NEXT 100", "UUID.NEXT 100"} {
		var clients sync.WaitGroup
		drawn := make([][]string, 6)
		for i := range drawn {
			client := nodes[i%3].Client()
			clients.Go(func() { drawn[i] = pipeline(t, client, draw, 1700) })
		}
		clients.Wait()
		expectDistinct(t, slices.Concat(drawn...), 1_020_000)
	}
}

func TestACleanStopFreesTheWorkerAndACrashDoesNot(t *testing.T) {
	testenv.EachStore(t, func(t *testing.T, storeArgs []string) {
		node := testenv.StartNode(t, append(storeArgs, "--workers", "32-33")...)
		var ids []string
		expectWorker := func(want string) {
			t.Helper()
			client := node.Client()
			if got := nextParts(t, client, "default"); got["worker"] != want || got["datacenter"] != "1" {
				t.Fatalf("got %v, want worker %s", got, want)
			}
			ids = append(ids, pipeline(t, client, "SNOWFLAKE.NEXT 100", 1)...)
		}
		for range 3 {
			expectWorker("32")
			node.Stop(t)
			node.Restart(t)
		}
		expectWorker("32")
		node.Kill()
		node.Restart(t)
		expectWorker("33")
		expectRising(t, ids, 500)
	})
}

func TestWorkersThatDoNotFitStopTheStart(t *testing.T) {
	for _, args := range [][]string{{"--workers", "1000-1024"}, {"--workers", "2-4", "--lane", "1/4"}} {
		node := testenv.LaunchNode(t, args...)
		if code := node.Wait(t); code == 0 || !strings.Contains(node.Log(), "worker") {
			t.Errorf("%v: exit %d: %s", args, code, node.Log())
		}
	}
}

func TestLanesThatShareNothingShareNoWorker(t *testing.T) {
	for lane := range int64(3) {
		client := testenv.StartNode(t, "--lane", fmt.Sprint(lane, "/3")).Client()
		do(t, client, "SNOWFLAKE.CREATE narrow BITS 41 10 4")
		for _, id := range pipeline(t, client, "SNOWFLAKE.NEXT narrow 5000", 1) {
			if worker := number(t, id) >> 4 & 1023; worker%3 != lane {
				t.Fatalf("lane %d used worker %d", lane, worker)
			}
		}
	}
}

func TestExtraWorkersComeAndGo(t *testing.T) {
	client := testenv.StartNode(t, "--mysql", testenv.MySQL(t).DSN).Client()
	do(t, client, "SNOWFLAKE.CREATE narrow BITS 41 10 4")
	held := func() string { return fields(t, client, "SNOWFLAKE.INFO narrow")["workers"] }
	var ids []string
	testenv.Eventually(t, "eight workers", func() bool {
		ids = append(ids, pipeline(t, client, "SNOWFLAKE.NEXT narrow 10000", 1)...)
		return held() == "[0 1 2 3 4 5 6 7]"
	})
	if made := timeOf(t, fields(t, client, "SNOWFLAKE.DECODE narrow "+ids[len(ids)-1])); time.Until(made) > 20*time.Millisecond {
		t.Errorf("an ID is from %v", made)
	}
	expectRising(t, ids, len(ids))
	testenv.Eventually(t, "NODES to show one worker", func() bool {
		return strings.Contains(fmt.Sprint(do(t, client, "NODES").Val()), "default:0 narrow:0]")
	})
}

func TestAPausedNodeDoesNotGoOnWithALostWorker(t *testing.T) {
	t.Parallel()
	args := []string{"--mysql", testenv.MySQL(t).DSN, "--workers", "7-7"}
	paused := testenv.StartNode(t, args...)
	ids := pipeline(t, paused.Client(), "SNOWFLAKE.NEXT 10", 1)
	other := testenv.StartNode(t, args...)
	client := other.Client()
	expectError(t, client, "SNOWFLAKE.NEXT", "TRYAGAIN", "no worker ID is free")
	paused.Pause()
	testenv.Eventually(t, "the ceiling to pass", func() bool { return client.Do(t.Context(), "SNOWFLAKE.NEXT").Err() == nil })
	paused.Resume()
	expectError(t, paused.Client(), "SNOWFLAKE.NEXT", "TRYAGAIN", "")
	ids = append(ids, pipeline(t, client, "SNOWFLAKE.NEXT 10", 1)...)
	other.Stop(t)
	client = paused.Client()
	testenv.Eventually(t, "the worker to come back", func() bool { return client.Do(t.Context(), "SNOWFLAKE.NEXT").Err() == nil })
	expectRising(t, append(ids, pipeline(t, client, "SNOWFLAKE.NEXT 10", 1)...), 30)
}

func TestAnOutageIsServedFromTheLeaseAndThenRefused(t *testing.T) {
	t.Parallel()
	server := testenv.StartMySQL(t)
	client := testenv.StartNode(t, "--mysql", server.NewDatabase(t).DSN, "--horizon", "10s").Client()
	ids := pipeline(t, client, "SNOWFLAKE.NEXT", 10)
	server.Kill()
	ids = append(ids, pipeline(t, client, "SNOWFLAKE.NEXT", 10)...)
	testenv.Eventually(t, "the lease to run out", func() bool { return client.Do(t.Context(), "SNOWFLAKE.NEXT").Err() != nil })
	expectError(t, client, "SNOWFLAKE.NEXT", "TRYAGAIN", "store")
	do(t, client, "OBJECTID.NEXT")
	do(t, client, "UUID.NEXT")
	do(t, client, "SNOWFLAKE.DECODE "+ids[0])
	server.Restart(t)
	testenv.Eventually(t, "snowflakes again", func() bool { return client.Do(t.Context(), "SNOWFLAKE.NEXT").Err() == nil })
	expectRising(t, append(ids, pipeline(t, client, "SNOWFLAKE.NEXT", 10)...), 30)
}

func TestASkewedNodeRefusesOnlySnowflakes(t *testing.T) {
	db := testenv.MySQL(t)
	// MySQL's session variable sets what NOW() says.
	client := testenv.StartNode(t, "--mysql", fmt.Sprint(db.DSN, "?timestamp=", time.Now().Add(-time.Hour).Unix())).Client()
	expectError(t, client, "SNOWFLAKE.NEXT", "TRYAGAIN", "clock is 1h0m")
	for _, line := range []string{"INCR orders", "OBJECTID.NEXT", "UUID.NEXT"} {
		do(t, client, line)
	}
	var ceilings int
	if err := db.DB().QueryRow("SELECT COUNT(*) FROM idmint_marks WHERE name LIKE 'worker:%'").Scan(&ceilings); err != nil || ceilings > 0 {
		t.Errorf("wrote %d ceilings: %v", ceilings, err)
	}
}

func TestARestoreDoesNotFreeAWorkerThatIsInUse(t *testing.T) {
	t.Parallel()
	server := testenv.StartMySQL(t)
	db := server.NewDatabase(t)
	first, second := testenv.StartNode(t, "--mysql", db.DSN).Client(), testenv.StartNode(t, "--mysql", db.DSN).Client()
	dump := server.Dump(t, db)
	do(t, first, "SNOWFLAKE.CREATE late LAYOUT js53 LEAD 60000")
	ids := pipeline(t, first, "SNOWFLAKE.NEXT late 100000", 1)
	server.Restore(t, db, dump)
	testenv.Eventually(t, "the repair", func() bool { return second.Do(t.Context(), "SNOWFLAKE.NEXT", "late").Err() == nil })
	if worker := nextParts(t, second, "late")["worker"]; worker != "1" {
		t.Errorf("the second node took worker %s", worker)
	}
	expectDistinct(t, slices.Concat(ids, pipeline(t, second, "SNOWFLAKE.NEXT late 100000", 1), pipeline(t, first, "SNOWFLAKE.NEXT late 100000", 1)), 300_000)
}
