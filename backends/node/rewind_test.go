package node_test

import (
	"context"
	"os"
	"sync"
	"testing"

	"go.uber.org/goleak"
	"go.uber.org/zap"

	"idmint/backends"
	"idmint/backends/mirror"
	"idmint/backends/node"
	"idmint/testenv"
)

type withServers struct{ *testing.M }

func (m withServers) Run() int { return testenv.Main(m.M) }

func TestMain(m *testing.M) { goleak.VerifyTestMain(withServers{m}, goleak.Cleanup(os.Exit)) }

type running struct {
	*node.Node
	stop func()
}

func start(t *testing.T, db *testenv.Database, dir string) running {
	t.Helper()
	log := zap.NewNop()
	stores, err := mirror.Open(t.Context(), mirror.Options{DataDir: dir, MySQL: db.DSN, Lane: backends.Lane{Count: 1, Block: 1}, Log: log})
	if err != nil {
		t.Fatal(err)
	}
	n := node.New(stores, node.SystemClock(log), "", log)
	ctx, cancel := context.WithCancel(context.Background())
	var tasks sync.WaitGroup
	tasks.Go(func() { stores.Run(ctx) })
	tasks.Go(func() {
		if err := n.Run(ctx, node.Schemes{Redefine: func([]backends.Mark) {}, Workers: func() string { return "" }}); err != nil {
			t.Error(err)
		}
	})
	stop := sync.OnceFunc(func() {
		cancel()
		tasks.Wait()
		_ = stores.Close()
	})
	t.Cleanup(stop)
	testenv.Eventually(t, "the node is ready", n.Ready)
	return running{n, stop}
}

func (n running) tryAdd(id backends.MarkID, delta int64) (value int64, err error) {
	var got int64
	err = n.Store().Edit(context.Background(), backends.Edit{IDs: []backends.MarkID{id}, Apply: func(marks []backends.Mark) error {
		marks[0].Value += delta
		marks[0].Save(backends.MirrorBeforeUse)
		got = marks[0].Value
		return nil
	}})
	if err == nil {
		value = got
	}
	return value, err
}

// add tries until the node lets it through.
func (n running) add(t *testing.T, id backends.MarkID, delta int64) (value int64) {
	t.Helper()
	testenv.Eventually(t, "the edit commits", func() bool {
		var err error
		value, err = n.tryAdd(id, delta)
		return err == nil
	})
	return value
}

func execute(t *testing.T, db *testenv.Database, statements ...string) {
	t.Helper()
	for _, statement := range statements {
		if _, err := db.DB().ExecContext(t.Context(), statement); err != nil {
			t.Fatal(err)
		}
	}
}

const snapshot = "CREATE TABLE snapshot (PRIMARY KEY (name)) SELECT * FROM idmint_marks"

var putSnapshotBack = []string{"CREATE TABLE back LIKE idmint_marks", "INSERT INTO back SELECT name, mark, issued, token, revision, listed, definition FROM snapshot", "RENAME TABLE idmint_marks TO lost, back TO idmint_marks"}

func TestAPeersLostCommitsAreRepairedBeforeAnyoneReserves(t *testing.T) {
	t.Parallel()
	db := testenv.MySQL(t)
	a := start(t, db, t.TempDir())
	a.add(t, "key:k", 1)
	execute(t, db, snapshot)
	b := start(t, db, t.TempDir()) // the snapshot does not even know it
	b.add(t, "key:k", 99)
	a.add(t, "key:other", 1)
	execute(t, db, putSnapshotBack...)
	if got := a.add(t, "key:k", 1); got != 101 {
		t.Errorf("got %d", got)
	}
}

func TestASuccessorRepairsWhatItsPredecessorLost(t *testing.T) {
	t.Parallel()
	db, dir := testenv.MySQL(t), t.TempDir()
	n := start(t, db, dir)
	execute(t, db, snapshot)
	n.add(t, "key:k", 100)
	n.stop()
	execute(t, db, putSnapshotBack...)
	marks, err := start(t, db, dir).Store().Read(t.Context(), "key:k")
	if err != nil || marks[0].Value != 100 {
		t.Errorf("got %+v, %v", marks, err)
	}
}

func TestOneRowThatWasPutBackIsNoticed(t *testing.T) {
	for _, damage := range []string{"UPDATE idmint_marks SET mark = 5 WHERE name = 'key:k'", "DELETE FROM idmint_marks WHERE name = 'key:k'"} {
		t.Run(damage[:6], func(t *testing.T) {
			t.Parallel()
			db, dir := testenv.MySQL(t), t.TempDir()
			n := start(t, db, dir)
			n.add(t, "key:k", 100)
			n.stop()
			execute(t, db, damage)
			if got := start(t, db, dir).add(t, "key:k", 1); got != 101 {
				t.Errorf("got %d", got)
			}
		})
	}
}

func TestATableThatIsBeingRestoredIsNeitherUsedNorRepaired(t *testing.T) {
	t.Parallel()
	db := testenv.MySQL(t)
	n := start(t, db, t.TempDir())
	execute(t, db, snapshot)
	n.add(t, "key:k", 100)
	execute(t, db, "DELETE FROM idmint_marks")
	for range 2 {
		if got, err := n.tryAdd("key:new", 1); backends.KindOf(err) != backends.KindTryAgain {
			t.Fatalf("got %d, %v", got, err)
		}
	}
	// This would meet a duplicate key if the node had written into the empty table.
	execute(t, db, "INSERT INTO idmint_marks SELECT name, mark, issued, token, revision, listed, definition FROM snapshot")
	if got := n.add(t, "key:k", 1); got != 101 {
		t.Errorf("got %d", got)
	}
}

func TestGivingBackAndRestartingAreNoRewind(t *testing.T) {
	t.Parallel()
	db, dir := testenv.MySQL(t), t.TempDir()
	for restart := range int64(5) {
		n := start(t, db, dir)
		n.add(t, "key:k", 1000)
		if got := n.add(t, "key:k", -997); got != 3*(restart+1) || n.Store().Health().Rewinds != 0 {
			t.Fatalf("got %d after %d rewinds", got, n.Store().Health().Rewinds)
		}
		n.stop()
	}
	var counters int
	if err := db.DB().QueryRowContext(t.Context(), "SELECT COUNT(*) FROM idmint_marks WHERE name LIKE 'node:%'").Scan(&counters); err != nil || counters != 1 {
		t.Errorf("%d counters are left, %v", counters, err)
	}
}

func TestAPeersRepairShutsAnOpenGate(t *testing.T) {
	t.Parallel()
	db := testenv.MySQL(t)
	n := start(t, db, t.TempDir())
	testenv.Eventually(t, "the node stops reserving", func() bool {
		execute(t, db, "REPLACE INTO idmint_heartbeats VALUES ('peer', '', '', 0, UNIX_TIMESTAMP() * 1000, 0, 0, 1)")
		return !n.Store().Health().Up
	})
	execute(t, db, "DELETE FROM idmint_heartbeats WHERE id = 'peer'")
	n.add(t, "key:k", 1)
}

func TestADeadPeerFromTheFutureIsNotWaitedFor(t *testing.T) {
	t.Parallel()
	db := testenv.MySQL(t)
	n := start(t, db, t.TempDir())
	execute(t, db, "INSERT INTO idmint_heartbeats VALUES ('peer', '', '', 0, (UNIX_TIMESTAMP() + 3600) * 1000, 0, 0, 1)")
	if err := n.AwaitObeyed(t.Context(), 1); err != nil {
		t.Error(err)
	}
}
