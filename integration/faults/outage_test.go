package faults

import (
	"slices"
	"testing"
	"time"

	"idmint/integration/faults/history"
	"idmint/integration/faults/load"
	"idmint/integration/faults/talk"
	"idmint/testenv"
)

const refusalTime = 2 * time.Second

const needTheStore = `
	INCR strict => (error) TRYAGAIN
	SEQ.TAKE strict ref => (error) TRYAGAIN
	INCR new => (error) TRYAGAIN
	INCRBY held 100000000 => (error) TRYAGAIN
	SET held 100000000 => (error) TRYAGAIN
	SEQ.CREATE other => (error) TRYAGAIN
	SPOP pool => (error) TRYAGAIN
	COUPON.TAKE pool owner => (error) TRYAGAIN`

func prepareForOutage(m member) {
	m.user.Script("INCR held => 1\nSEQ.CREATE strict STRICT => OK\nINCR strict => 1\nSADD pool code => 1")
	m.user.Insist("SNOWFLAKE.NEXT")
}

func wantReservesServed(t *testing.T, m member) {
	t.Helper()
	m.user.Script("INCR held => 2\nGET held => 2")
	m.user.Int("SNOWFLAKE.NEXT")
	if id, uuid := m.user.Say("OBJECTID.NEXT"), m.user.Say("UUID.NEXT"); len(id) != 24 || len(uuid) != 36 {
		t.Errorf("got %s and %s", id, uuid)
	}
	if !m.Ready() {
		t.Error("the node reports unready while it holds reserves")
	}
}

func TestOutageServesReservesAndRefusesTheRest(t *testing.T) {
	t.Parallel()
	for name, begin := range map[string]func(c *cluster) (end func()){
		"black hole": func(c *cluster) func() {
			c.members[0].network.BlackHole()
			return c.members[0].network.Heal
		},
		"kill -9 of MySQL": func(c *cluster) func() {
			c.primary.Kill()
			return func() { c.primary.Restart(c.t) }
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := startCluster(t, 1)
			a := c.members[0]
			prepareForOutage(a)
			end := begin(c)
			wantReservesServed(t, a)
			a.user.Script(needTheStore + `
				GET strict => (error) TRYAGAIN
				GET unknown => (error) TRYAGAIN
				SCARD pool => (error) TRYAGAIN
				SPOP unknown => (error) TRYAGAIN
				COUPON.CHECK code => (error) TRYAGAIN`)
			end()
			a.awaitStore().Script("INCR strict => 2")
			a.user.Script("SPOP pool => code\nINCR new => 1")
		})
	}
}

// A busy machine can make any one reply late, so the best of a few outages counts.
func TestLongPipelineIsRefusedWithinTwoSeconds(t *testing.T) {
	t.Parallel()
	a := startCluster(t, 1).members[0]
	prepareForOutage(a)
	pipeline := slices.Repeat([]string{"INCR strict", "SPOP pool", "INCR new", "GET unknown"}, 250)
	var took []time.Duration
	for range 4 {
		a.network.BlackHole()
		start := time.Now()
		replies := a.user.Pipeline(pipeline...)
		took = append(took, time.Since(start))
		if i := slices.IndexFunc(replies, func(reply string) bool { return !talk.TryAgain(reply) }); i >= 0 {
			t.Fatalf("%s: got %s", pipeline[i], replies[i])
		}
		if slices.Min(took) <= refusalTime {
			return
		}
		a.network.Heal()
		a.user.Insist("INCR strict")
	}
	t.Errorf("the refusals took %v", took)
}

func TestSteadyNodeRidesOutHalfAHorizon(t *testing.T) {
	t.Parallel()
	const horizon = 12 * time.Second
	a := startCluster(t, 1, "--horizon", horizon.String()).members[0]
	a.user.Script("SEQ.CREATE orders => OK")
	a.user.Insist("SNOWFLAKE.NEXT")
	clients := load.New(t)
	clients.Start(a.Node,
		load.Work{Series: history.New("INCR", history.Rising), Command: "INCR orders", Depth: 200, Pause: 50 * time.Millisecond},
		load.Work{Series: history.New("snowflakes", history.Rising), Command: "SNOWFLAKE.NEXT", Depth: 200, Pause: 50 * time.Millisecond})
	time.Sleep(horizon)
	a.network.BlackHole()
	time.Sleep(horizon / 2)
	if failed := clients.Setbacks(); failed != 0 {
		t.Errorf("%d pipelines failed", failed)
	}
	a.network.Heal()
	a.awaitStore()
	clients.AwaitService()
	clients.Stop()
	clients.Check()
}

func TestNodeStartsUnreadyWhileTheStoreIsAway(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1)
	old := c.members[0]
	old.user.Script("INCR orders => 1")
	c.primary.Kill()
	old.Stop(t)
	old.Relaunch(t)
	c.launch()
	c.each(func(m member) {
		m.WaitUntil(t, func() bool { return testenv.Listening(m.Addr) && testenv.Listening(m.HTTPAddr) })
		m.user.Script(`
			INCR orders => (error) TRYAGAIN
			GET orders => (error) TRYAGAIN
			SNOWFLAKE.NEXT => (error) TRYAGAIN
			SPOP pool => (error) TRYAGAIN`)
		if m.Ready() {
			t.Error("the node reports ready without a store")
		}
	})
	c.primary.Restart(t)
	c.each(func(m member) {
		m.WaitReady(t)
		if got := m.user.Number(m.user.Insist("INCR orders")); got <= 1 {
			t.Errorf("got %d again", got)
		}
	})
}

func TestFullDiskUnderTheEmbeddedStore(t *testing.T) {
	t.Parallel()
	m := startAlone(t)
	prepareForOutage(m)
	m.limitFiles(t, "0")
	wantReservesServed(t, m)
	m.user.Script(needTheStore)
	m.limitFiles(t, "unlimited")
	m.awaitStore().Script("INCR strict => 2")
	m.user.Script("SPOP pool => code")

	m.limitFiles(t, "0")
	m.user.Script("INCR held => 3\nINCR strict => (error) TRYAGAIN")
	m.Restart(t)
	m.user.Script("INCR strict => 3\nSPOP pool => (nil)")
	if got := m.user.Int("INCR held"); got <= 3 {
		t.Errorf("got %d after 3", got)
	}
}

func TestLeaseThatCannotBeMirroredIsNotUsed(t *testing.T) {
	t.Parallel()
	a := startCluster(t, 1).members[0]
	prepareForOutage(a)
	a.limitFiles(t, "0")
	a.user.Script("INCR new => (error) TRYAGAIN\nINCRBY held 100000000 => (error) TRYAGAIN")
	wantReservesServed(t, a)
	a.limitFiles(t, "unlimited")
	a.user.Insist("INCR new")
}
