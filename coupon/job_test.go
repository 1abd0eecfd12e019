package coupon

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"idmint/backends"
	"idmint/backends/store"
	"idmint/backends/store/storetest"
	"idmint/coupon/couponsql"
	"idmint/testenv"
)

var errCrashed = backends.Unavailable(errors.New("crashed"))

// crashing cuts a node off for good just after its commit number at, whose answer is lost.
type crashing struct {
	store.Unguarded
	at      int64
	commits atomic.Int64
}

func (g *crashing) Admit(context.Context) error {
	if g.commits.Load() >= g.at {
		return errCrashed
	}
	return nil
}

func (g *crashing) Commit(_ *store.Tx, commit func() error) error {
	if err := commit(); err != nil {
		return err
	}
	if g.commits.Add(1) >= g.at {
		return errCrashed
	}
	return nil
}

// pausing holds a node just after its commit number at, until it is resumed or stopped.
type pausing struct {
	store.Unguarded
	at              int64
	commits         atomic.Int64
	paused, resumed chan struct{}
	once            sync.Once
}

func (g *pausing) Admit(ctx context.Context) error {
	if g.commits.Load() == g.at {
		g.once.Do(func() { g.wait(ctx) })
	}
	return nil
}

func (g *pausing) wait(ctx context.Context) {
	close(g.paused)
	select {
	case <-g.resumed:
	case <-ctx.Done():
	}
}

func (g *pausing) Commit(_ *store.Tx, commit func() error) error {
	defer g.commits.Add(1)
	return commit()
}

// attempt runs the batch's job, due or not, and reports whether it finished.
func (n *node) attempt(id int64) bool { return n.runJob(n.ctx, must(n.readBatch(n.ctx, id))) }

// batchSource starts a batch with codes of its own for each round, and says how many it must end with.
type batchSource struct {
	start func(n *node, pool string) int64
	count int64
}

func crowded(count int64, toRedis bool) batchSource {
	return batchSource{count: count, start: func(n *node, pool string) int64 {
		must(n.add("crowd", numbered(pool+"x%04d", 0, 1000)...))
		return n.order(Order{Recipe: digits(pool + "x####"), Pool: pool, Count: count, ToRedis: toRedis})
	}}
}

var imported = batchSource{count: 2200, start: func(n *node, pool string) int64 {
	id := must(n.BeginImport(n.ctx, pool))
	must(n.AddToImport(n.ctx, id, numbered(pool+"x%d", 0, 2200)))
	n.exec("UPDATE idmint_coupon_batches SET stage = ? WHERE id = ?", store.Text(string(couponsql.Paging)), store.Int(id))
	return id
}}

// afterEachCommit has a loader crash after its first commit, then another after its second, and so on.
func afterEachCommit(t *testing.T, src batchSource, options Options, then func(n *node, pool string, id int64)) {
	options.Lease = time.Hour
	storetest.Each(t, func(t *testing.T, open func() *store.Store) {
		n := idleNode(t, open(), options)
		for at, pending := int64(1), true; pending; at++ {
			pool := fmt.Sprint("p", at, n.store.Shared())
			id := src.start(n, pool)
			idleNode(t, open().Guarded(&crashing{at: at}), options).attempt(id)
			if pending = must(n.Batch(n.ctx, id)).State.Pending(); pending {
				equal(t, "stock before it is whole", n.stock(pool), 0)
				then(n, pool, id)
			}
		}
	})
}

func TestACrashAfterAnyCommitEndsInOneWholeBatch(t *testing.T) {
	for name, src := range map[string]batchSource{"generated": crowded(2200, false), "imported": imported} {
		t.Run(name, func(t *testing.T) {
			afterEachCommit(t, src, Options{}, func(n *node, pool string, id int64) {
				equal(n.t, "finished", n.attempt(id), true)
				sameCodes(n.t, n.drain(pool), n.whole(id, src.count))
				equal(n.t, "received pages left", n.rows(fmt.Sprint("imports WHERE batch = ", id)), 0)
			})
		})
	}
}

func TestVoidingAfterAnyCommitFreesEveryCode(t *testing.T) {
	for name, src := range map[string]batchSource{"generated": crowded(2200, false), "imported": imported} {
		t.Run(name, func(t *testing.T) {
			afterEachCommit(t, src, Options{}, func(n *node, pool string, id int64) {
				others := n.rows(fmt.Sprint("codes WHERE batch <> ", id))
				succeeds(n.t, n.VoidBatch(n.ctx, id, false))
				equal(n.t, "finished", n.attempt(id), true)
				for _, table := range []string{"codes", "pages", "imports"} {
					equal(n.t, table+" left", n.rows(fmt.Sprint(table, " WHERE batch = ", id)), 0)
				}
				equal(n.t, "codes served", len(n.drain(pool)), 0)
				equal(n.t, "the other batches' codes", n.rows("codes"), others)
			})
		})
	}
}

func TestACrashWhilePublishingBringsNoPoppedCodeBack(t *testing.T) {
	client := testenv.StartRedis(t).Client()
	afterEachCommit(t, crowded(300, true), Options{Redis: client}, func(n *node, pool string, id int64) {
		if b := must(n.readBatch(n.ctx, id)); b.Sealed { // as if the crash had come just after the listing
			succeeds(n.t, n.outlet.list(n.ctx, b))
		}
		set := fmt.Sprint(pool, ":", id)
		early := client.SPopN(n.ctx, set, 10).Val()
		for _, code := range early {
			equal(n.t, "claimed", must(n.change(Claim, code, "", "ann")), true)
		}
		equal(n.t, "finished", n.attempt(id), true)
		sameCodes(n.t, append(early, client.SMembers(n.ctx, set).Val()...), n.whole(id, 300))
		sameCodes(n.t, client.LRange(n.ctx, pool+":sets", 0, -1).Val(), []string{set})
		sameCodes(n.t, client.Keys(n.ctx, pool+":*").Val(), []string{set, pool + ":sets", pool + ":published"})
	})
}

func TestALoaderThatWakesAfterATakeoverChangesNothing(t *testing.T) {
	options := Options{Redis: testenv.StartRedis(t).Client(), Lease: time.Hour}
	storetest.Each(t, func(t *testing.T, open func() *store.Store) {
		n := idleNode(t, open(), options)
		for at := int64(1); ; at++ {
			pool := fmt.Sprint("p", at, n.store.Shared())
			id := crowded(300, true).start(n, pool)
			guard := &pausing{at: at, paused: make(chan struct{}), resumed: make(chan struct{})}
			finished := make(chan bool)
			go func() { finished <- idleNode(t, open().Guarded(guard), options).attempt(id) }()
			select {
			case <-finished:
				return
			case <-guard.paused:
			}
			equal(t, "the successor finished", n.attempt(id), true)
			set := fmt.Sprint(pool, ":", id)
			popped := options.Redis.SPopN(n.ctx, set, 300).Val()
			close(guard.resumed)
			equal(t, "the sleeper finished", <-finished, false)
			sameCodes(t, popped, n.whole(id, 300))
			sameCodes(t, options.Redis.Keys(n.ctx, pool+":*").Val(), []string{pool + ":sets", pool + ":published"})
		}
	})
}

func TestABatchFoundLoadingBesideItsCursorBecomesVoid(t *testing.T) {
	storetest.Each(t, func(t *testing.T, open func() *store.Store) {
		n := idleNode(t, open(), Options{})
		id := n.order(Order{Recipe: digits("##"), Pool: "p", Count: 100})
		idleNode(t, open().Guarded(&crashing{at: 2}), Options{}).attempt(id)
		stale := must(n.readBatch(n.ctx, id))
		succeeds(t, n.update(n.ctx, func(w writer) error { // what the repair after a restore does
			cursor := must(lockCursors(w, []int64{id}))[id]
			cursor.Value = 40
			cursor.Save(backends.MirrorSoon)
			return nil
		}))
		equal(t, "a loader that missed the repair finished", n.runJob(n.ctx, stale), false)
		equal(t, "the next finished", n.attempt(id), true)
		equal(t, "state", must(n.Batch(n.ctx, id)).State, couponsql.Void)
		equal(t, "codes served", len(n.drain("p")), 0)
		equal(t, "a code's state", n.check("07").State, Void)
		equal(t, "added again", must(n.add("p", "07")), 0)
	})
}

func TestAPopWhoseCommitIsInDoubtHandsOutNothing(t *testing.T) {
	onEachStore(t, func(t *testing.T, n *node) {
		codes := n.codes(n.fill("p", 5))
		cutOff := func() *node { return idleNode(t, n.store.Guarded(&crashing{at: 1}), Options{}) }
		drawn, err := cutOff().Pop(n.ctx, "p", 2)
		refused(t, err, backends.KindTryAgain)
		equal(t, "codes", len(drawn.Codes), 0)
		refused(t, errOf(cutOff().take("p", "ann")), backends.KindTryAgain)
		equal(t, "the retried TAKE", must(n.take("p", "ann")), codes[2])
		sameCodes(t, n.drain("p"), codes[3:])
	})
}

// deafened refuses every request after a node's first commit, which succeeds.
type deafened struct{ crashing }

func (g *deafened) Commit(_ *store.Tx, commit func() error) error {
	g.commits.Add(1)
	return commit()
}

func TestAnOrderThatWasStoredIsNeverAnsweredWithAnError(t *testing.T) {
	n := startNode(t, storetest.Open(t), Options{})
	info, err := idleNode(t, n.store.Guarded(&deafened{crashing{at: 1}}), Options{}).Generate(n.ctx, Order{Recipe: standard, Pool: "p", Count: 5})
	succeeds(t, err)
	equal(t, "state", n.settled(info.ID).State, couponsql.Live)
}
