package faults

import (
	"fmt"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"idmint/integration/faults/history"
	"idmint/integration/faults/link"
	"idmint/integration/faults/load"
	"idmint/testenv"
)

// interrupt sends a command, catches a statement of its transaction, and returns the command's outcome.
func interrupt(t *testing.T, m member, statement, subject string, fate func(*link.Statement), command ...any) *redis.Cmd {
	t.Helper()
	caught, client := m.network.Catch(t, statement, subject), m.user.Client()
	outcome := make(chan *redis.Cmd, 1)
	go func() { outcome <- client.Do(t.Context(), command...) }()
	fate(caught())
	return <-outcome
}

func wantTryAgain(t *testing.T, outcome *redis.Cmd) {
	t.Helper()
	if !redis.HasErrorPrefix(outcome.Err(), "TRYAGAIN") {
		t.Fatalf("%v, want TRYAGAIN", outcome)
	}
}

// createStrict leaves the key at 0 and known to the node. A first draw looks the key up in
// a transaction of its own, which a trap could mistake for the draw's if it shared a commit.
func createStrict(m member, key string) {
	m.user.Insist("SEQ.CREATE %s STRICT START 0", key)
	m.user.Script(fmt.Sprintf("INCR %s => 0", key))
}

func TestCommitInDoubtIsNeverUsed(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 2)
	a, b := c.members[0], c.members[1]
	fillPool(t, a.user, "pool", 100)
	for i, cut := range []struct {
		name      string
		fate      func(*link.Statement)
		committed int64
	}{
		{"before", (*link.Statement).CutBefore, 0},
		{"after", func(s *link.Statement) { s.CutAfter(t) }, 1},
	} {
		key := "strict-" + cut.name
		createStrict(a, key)
		wantTryAgain(t, interrupt(t, a, link.Commit, "key:"+key, cut.fate, "INCR", key))
		b.user.Script(fmt.Sprintf("INCR %s => %d", key, 1+cut.committed))
		if got := a.awaitStore().Say("INCR %s", key); got != fmt.Sprint(2+cut.committed) {
			t.Errorf("after a cut %s COMMIT the node went on at %s", cut.name, got)
		}

		wantTryAgain(t, interrupt(t, a, link.Commit, "key:"+key, cut.fate, "SEQ.TAKE", key, "ref"))
		if got := a.user.Insist("SEQ.TAKE %s ref", key); got != fmt.Sprint(3+cut.committed) {
			t.Errorf("a TAKE that was cut %s COMMIT and sent again got %s", cut.name, got)
		}

		wantTryAgain(t, interrupt(t, a, link.Commit, "cursor:", cut.fate, "SPOP", "pool"))
		wantTryAgain(t, interrupt(t, a, link.Commit, "cursor:", cut.fate, "COUPON.TAKE", "pool", cut.name))
		a.user.Insist("COUPON.TAKE pool %s", cut.name)
		b.user.Script(fmt.Sprintf("SCARD pool => %d", 100-int64(i+1)-cut.committed))
	}
}

func TestLeaseInDoubtIsNeverUsed(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 2)
	a := c.members[0]
	for key, fate := range map[string]func(*link.Statement){
		"before": (*link.Statement).CutBefore,
		"after":  func(s *link.Statement) { s.CutAfter(t) },
	} {
		series := history.New(key, history.Rising)
		a.user.Insist("SEQ.CREATE %s", key)
		caught := a.network.Catch(t, link.Commit, "key:"+key)
		clients := load.New(t)
		clients.Start(a.Node, load.Work{Series: series, Command: "INCR " + key, Depth: 10, Rounds: 50})
		fate(caught())
		clients.Start(c.members[1].Node, load.Work{Series: series, Command: "INCR " + key, Depth: 100, Rounds: 50})
		clients.Wait()
		clients.Check()
	}
}

func TestCommitThatLandsAfterItsDeadlineIsNeverUsed(t *testing.T) {
	t.Parallel()
	a := startCluster(t, 1).members[0]
	createStrict(a, "strict")
	var held *link.Statement
	wantTryAgain(t, interrupt(t, a, link.Commit, "key:strict", func(s *link.Statement) { held = s }, "INCR", "strict"))
	held.Pass()
	a.awaitStore().Script("INCR strict => 2")
}

func TestNodeFrozenInATransactionLosesItsRows(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 2)
	a, b := c.members[0], c.members[1]
	a.user.Script("SEQ.CREATE held STRICT => OK\nSEQ.CREATE free STRICT => OK")
	locked := func() bool {
		_, err := c.primary.admin.Exec("SELECT mark FROM ids.idmint_marks WHERE name = 'key:held' FOR UPDATE NOWAIT")
		return err != nil
	}
	outcome := interrupt(t, a, link.Lock, "key:held", func(lock *link.Statement) {
		a.freeze(t)
		defer a.Resume()
		lock.Pass()
		testenv.Eventually(t, "the row to be locked", locked)
		b.user.Script("INCR held => (error) TRYAGAIN\nINCR free => 1")
		testenv.Eventually(t, "MySQL to drop the transaction", func() bool { return !locked() })
		b.awaitStore().Script("INCR held => 1")
	}, "INCR", "held")
	wantTryAgain(t, outcome)
	a.awaitStore().Script("INCR held => 2")
}

func TestCleanStopKeepsWhatOthersLeasedPastIt(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 2)
	a, b := c.members[0], c.members[1]
	a.user.Script("INCR orders => 1")
	taken := b.user.Int("INCR orders")
	a.Stop(t)
	a.Restart(t)
	if got := a.user.Number(a.user.Insist("INCR orders")); got <= taken {
		t.Errorf("got %d from the restarted node, while the other serves from %d", got, taken)
	}
}

// Another node's lease can end at the very same mark after a restore or a repeated give-back.
func TestGiveBackNeedsTheTokenAndNotJustTheMark(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1)
	a := c.members[0]
	a.user.Script("INCR orders => 1")
	a.user.Insist("SNOWFLAKE.NEXT")
	c.primary.exec(t, "UPDATE ids.idmint_marks SET token = token ^ 1 WHERE name = 'key:orders' OR name LIKE 'worker:%'")
	mark, ceiling := c.primary.mark(t, "key:orders"), c.primary.mark(t, "worker:%")
	a.Stop(t)
	if got := c.primary.mark(t, "key:orders"); got < mark {
		t.Errorf("the mark fell from %d to %d under another's token", mark, got)
	}
	if got := c.primary.mark(t, "worker:%"); got < ceiling {
		t.Errorf("the ceiling fell from %d to %d under another's token", ceiling, got)
	}
}

func TestSessionSettingsInTheDSNCannotWeakenTheStore(t *testing.T) {
	t.Parallel()
	dsn := testenv.MySQL(t).DSN + "?sql_mode=%27%27&autocommit=1&unique_checks=0&sql_select_limit=1" +
		"&clientFoundRows=false&rejectReadOnly=false&charset=latin1&wait_timeout=28800"
	nodes := []member{startAlone(t, "--mysql", dsn), startAlone(t, "--mysql", dsn)}
	nodes[0].user.Script("SEQ.CREATE strict STRICT => OK\nSET a 5 => OK\nSET a 5 => OK\nSET b 6 => OK")
	nodes[1].user.Script("MGET a b => [5 6]")
	work := load.Work{Series: history.New("strict", history.Strict), Command: "INCR strict", Rounds: 200}
	clients := load.New(t)
	for _, m := range nodes {
		clients.Start(m.Node, work, work)
	}
	clients.Finish(4 * 200)
}

func TestStatementsFitASmallPacketLimit(t *testing.T) {
	t.Parallel()
	db := testenv.StartMySQL(t, "--max-allowed-packet=1M").NewDatabase(t)
	m := startAlone(t, "--mysql", db.DSN)
	fillPool(t, m.user, "pool", 100_000)
	const keys = 3000
	mget := []any{"MGET"}
	for i := range keys {
		mget = append(mget, fmt.Sprint(strings.Repeat("'", 250), i))
	}
	if replies, err := m.Client().Do(t.Context(), mget...).Slice(); len(replies) != keys {
		t.Errorf("MGET of %d long keys: %d replies, %v", keys, len(replies), err)
	}
}
