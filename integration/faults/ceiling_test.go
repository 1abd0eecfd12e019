package faults

import (
	"testing"
	"time"

	"idmint/integration/faults/history"
	"idmint/integration/faults/load"
	"idmint/integration/faults/talk"
	"idmint/testenv"
)

// With one worker ID between them, any millisecond that two nodes both use repeats IDs.
func TestNodeStopsAtItsCeilingAndOnlyThenAnotherTakesTheWorker(t *testing.T) {
	t.Parallel()
	args := []string{"--workers", "5-5", "--horizon", "2s"}
	c := startCluster(t, 1, args...)
	first := c.members[0]
	work := load.Work{Series: history.New("snowflakes", history.Rising), Command: "SNOWFLAKE.NEXT 2000", Yield: 2000, Pause: 2 * time.Millisecond}
	clients := load.New(t)
	clients.Start(first.Node, work)
	clients.AwaitService()

	second := c.join(args...)
	clients.Start(second.Node, work)
	first.network.BlackHole()
	var lastOfFirst string
	testenv.Eventually(t, "the second node to take the worker ID", func() bool {
		if id := first.user.Say("SNOWFLAKE.NEXT"); !talk.TryAgain(id) {
			lastOfFirst = id
		}
		return !talk.TryAgain(second.user.Say("SNOWFLAKE.NEXT"))
	})
	first.user.Script("SNOWFLAKE.NEXT => (error) TRYAGAIN")
	if next := second.user.Insist("SNOWFLAKE.NEXT"); first.user.Number(next) <= first.user.Number(lastOfFirst) {
		t.Errorf("the second node issued %s, and the first %s", next, lastOfFirst)
	}

	first.network.Heal()
	first.awaitStore()
	second.Stop(t)
	first.user.Insist("SNOWFLAKE.NEXT")
	clients.Stop()
	clients.Check()
}

func TestRestoreDoesNotFreeAWorkerThatIsInUse(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, "--workers", "9-9")
	dump := c.dump()
	holder := c.join("--workers", "5-5")
	work := load.Work{Series: history.New("snowflakes", history.Rising), Command: "SNOWFLAKE.NEXT 2000", Yield: 2000, Pause: 5 * time.Millisecond}
	clients := load.New(t)
	clients.Start(holder.Node, work)
	clients.AwaitService()
	ceiling := c.primary.mark(t, "worker:%5")

	c.restore(dump)
	holder.awaitStore()
	if repaired := c.primary.mark(t, "worker:%5"); repaired < ceiling {
		t.Errorf("the ceiling was %d, and is %d after the repair", ceiling, repaired)
	}
	rival := c.join("--workers", "5-5")
	rival.awaitStore()
	rival.user.Script("SNOWFLAKE.NEXT => (error) TRYAGAIN")
	clients.AwaitService()
	clients.Stop()
	clients.Check()
}
