package faults

import (
	"testing"
	"time"

	"idmint/integration/faults/history"
	"idmint/integration/faults/load"
)

const (
	popPause = 100 * time.Millisecond
	// popsPerSecond bounds what one node's clients take from the pool.
	popsPerSecond = 3 * int64(time.Second/popPause)
)

// workload is clients of every scheme on the nodes of one store.
type workload struct {
	*load.Load
	t        *testing.T
	members  []member
	codes    *history.Series
	poolSize int64
}

// startWorkload defines everything first, so that every later dump has the definitions and the pool.
// The pool lasts for the given time, and pause sets the pace of the bulk clients.
func startWorkload(t *testing.T, members []member, lasts, pause time.Duration) *workload {
	t.Helper()
	w := &workload{
		Load: load.New(t), t: t, members: members, codes: history.New("coupons", history.Unique),
		poolSize: popsPerSecond * int64(len(members)) * int64(lasts.Seconds()),
	}
	for _, definition := range []string{
		"small STEP 10", "strict STRICT", "scrambled SCRAMBLE 12", "dated FORMAT {yyyy}{MM}{dd}{HH}{mm}-{n:9}",
	} {
		members[0].user.Insist("SEQ.CREATE %s", definition)
	}
	fillPool(t, members[0].user, "pool", w.poolSize)
	works := w.works(pause)
	for _, m := range members {
		w.Start(m.Node, works...)
	}
	w.AwaitService()
	return w
}

func (w *workload) works(pause time.Duration) []load.Work {
	const slow = 100 * time.Millisecond
	bulk, strict := history.New("segments", history.Rising), history.New("strict", history.Strict)
	snowflakes := history.New("snowflakes", history.Rising)
	return []load.Work{
		{Series: bulk, Command: "INCR bulk", Depth: 500, Pause: pause},
		{Series: bulk, Command: "INCRBY bulk 20", Yield: 20, Pause: pause},
		{Series: history.New("small steps", history.Rising), Command: "INCR small", Pause: slow},
		{Series: history.New("scrambled", history.Unique), Command: "SEQ.NEXT scrambled 5", Yield: 5, Pause: slow},
		{Series: history.New("dated", history.Unique), Command: "SEQ.NEXT dated 5", Yield: 5, Text: true, Pause: slow},
		{Series: strict, Command: "INCR strict", Depth: 2, Pause: slow / 2},
		{Series: strict, Command: "SEQ.TAKE strict " + load.Fresh, Pause: 2 * slow},
		{Series: snowflakes, Command: "SNOWFLAKE.NEXT 1000", Yield: 1000, Pause: pause},
		{Series: snowflakes, Command: "SNOWFLAKE.NEXT", Depth: 3, Pause: slow},
		{Series: history.New("ObjectIds", history.Unique), Command: "OBJECTID.NEXT 5", Yield: 5, Text: true, Pause: slow},
		{Series: history.New("UUIDs", history.Unique), Command: "UUID.NEXT 5", Yield: 5, Text: true, Pause: slow},
		{Series: w.codes, Command: "SPOP pool", Depth: 2, Text: true, Pause: popPause},
		{Series: w.codes, Command: "COUPON.TAKE pool " + load.Fresh, Text: true, Pause: popPause},
	}
}

// startLightWorkload is enough for a test of one fault.
func startLightWorkload(t *testing.T, members ...member) *workload {
	t.Helper()
	return startWorkload(t, members, 2*time.Minute, 100*time.Millisecond)
}

// verify requires that every client is served again, drains the pool and checks every series.
func (w *workload) verify() (ids int64) {
	w.t.Helper()
	w.AwaitService()
	w.Stop()
	drain := load.New(w.t)
	drain.Start(w.members[0].Node, load.Work{Series: w.codes, Command: "SPOP pool 1000", Yield: 1000, Text: true, Drains: true})
	drain.Wait()
	if err := w.codes.CheckDrained(w.poolSize); err != nil {
		w.t.Error(err)
	}
	return w.Check()
}
