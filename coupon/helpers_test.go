package coupon

import (
	"context"
	"database/sql"
	"fmt"
	"os"
	"slices"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"
	"go.uber.org/zap"

	"idmint/backends"
	"idmint/backends/store"
	"idmint/backends/store/storetest"
	"idmint/coupon/couponsql"
	"idmint/testenv"
)

func TestMain(m *testing.M) {
	code := testenv.Main(m)
	if err := goleak.Find(); code == 0 && err != nil {
		fmt.Fprintln(os.Stderr, err)
		code = 1
	}
	os.Exit(code)
}

var standard = Recipe{Pattern: DefaultPattern, Alphabet: DefaultAlphabet}

func digits(pattern string) Recipe { return Recipe{Pattern: pattern, Alphabet: "digits", Dense: true} }

// node is a service with what a test needs to drive it.
type node struct {
	*Service
	t   *testing.T
	ctx context.Context
}

// idleNode answers requests and runs no jobs.
func idleNode(t *testing.T, st *store.Store, options Options) *node {
	if options.Log == nil {
		options.Log = zap.NewNop()
	}
	options.Tick = 20 * time.Millisecond
	return &node{New(st, options), t, t.Context()}
}

func startNode(t *testing.T, st *store.Store, options Options) *node {
	n := idleNode(t, st, options)
	n.start()
	return n
}

func (n *node) start() (stop func()) {
	ctx, cancel := context.WithCancel(n.ctx)
	var running sync.WaitGroup
	running.Go(func() { n.Run(ctx) })
	stop = func() { cancel(); running.Wait() }
	n.t.Cleanup(stop)
	return stop
}

// onEachStore runs a test with one working node.
func onEachStore(t *testing.T, test func(t *testing.T, n *node)) {
	storetest.Each(t, func(t *testing.T, open func() *store.Store) { test(t, startNode(t, open(), Options{})) })
}

// must is for a call that has no reason to fail.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func succeeds(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func refused(t *testing.T, err error, kind backends.Kind) {
	t.Helper()
	if err == nil || backends.KindOf(err) != kind {
		t.Fatalf("got error %v, want one of kind %s", err, kind)
	}
}

func sameCodes(t *testing.T, got, want []string) {
	t.Helper()
	if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		t.Fatalf("got %d codes that are not the %d expected", len(got), len(want))
	}
}

func numbered(layout string, from, to int) (codes []string) {
	for i := from; i < to; i++ {
		codes = append(codes, fmt.Sprintf(layout, i))
	}
	return codes
}

// settled waits until the batch has no work left.
func (n *node) settled(id int64) BatchInfo {
	n.t.Helper()
	testenv.Eventually(n.t, "the batch's job to end", func() bool { return must(n.readBatch(n.ctx, id)).Due == 0 })
	return must(n.Batch(n.ctx, id))
}

// order queues a batch and does not wait for it.
func (n *node) order(order Order) int64 {
	n.t.Helper()
	b := order.batch()
	succeeds(n.t, n.update(n.ctx, func(w writer) error {
		b.Now = must(w.Now())
		return queue(w, must(lockPool(w, order.Pool)), b, must(newFormat(order.Recipe)))
	}))
	return b.ID
}

func (n *node) load(order Order) int64 {
	n.t.Helper()
	info := n.settled(must(n.Generate(n.ctx, order)).ID)
	equal(n.t, "state, with error "+info.Error, info.State, couponsql.Live)
	return info.ID
}

func (n *node) fill(pool string, count int64) int64 {
	n.t.Helper()
	return n.load(Order{Recipe: standard, Pool: pool, Count: count})
}

func (n *node) importAll(pool string, codes []string) BatchInfo {
	id := must(n.BeginImport(n.ctx, pool))
	must(n.AddToImport(n.ctx, id, codes))
	must(n.CommitImport(n.ctx, id))
	return n.settled(id)
}

func (n *node) pop(pool string, count int) []string { return must(n.Pop(n.ctx, pool, count)).Codes }
func (n *node) drain(pool string) []string          { return n.pop(pool, backends.MaxDraw) }
func (n *node) stock(pool string) int64             { return must(n.Available(n.ctx, pool)) }

func (n *node) add(pool string, codes ...string) (int64, error) {
	a := &Addition{Pool: pool, Codes: codes}
	n.Add(n.ctx, []*Addition{a})
	return a.Added, a.Err
}

func (n *node) take(pool, owner string) (string, error) {
	taking := &Taking{Pool: pool, Owner: owner}
	n.Take(n.ctx, []*Taking{taking})
	return taking.Code, taking.Err
}

func anyPool(string) error { return nil }

func (n *node) change(action Action, code, ref, owner string) (bool, error) {
	c := &Change{Action: action, Code: code, Ref: ref, Owner: owner, Permit: anyPool}
	n.Apply(n.ctx, []*Change{c})
	return c.Done, c.Err
}

func (n *node) check(code string) *Coupon { return must(n.Check(n.ctx, []string{code}))[0] }

// codes lists a batch in serving order.
func (n *node) codes(id int64) (codes []string) {
	coupons, _, err := n.Scan(n.ctx, id, 0, MaxScan)
	succeeds(n.t, err)
	for _, c := range coupons {
		codes = append(codes, c.Code)
	}
	return codes
}

// rows counts those of a table, which a WHERE may follow, without its end row.
func (n *node) rows(table string) (count int64) {
	succeeds(n.t, n.store.Query(n.ctx, "SELECT COUNT(NULLIF(batch, "+store.CouponEndID+")) FROM idmint_coupon_"+table,
		func(rows *sql.Rows) error { return rows.Scan(&count) }))
	return count
}

func (n *node) exec(query string, args ...store.Value) {
	succeeds(n.t, n.store.Update(n.ctx, func(tx *store.Tx) error {
		_, err := tx.Exec(query, args...)
		return err
	}))
}

// expire moves a batch's expiry into the past.
func (n *node) expire(id int64) {
	n.exec("UPDATE idmint_coupon_batches SET expires = 1 WHERE id = ?", store.Int(id))
}

// whole checks that the index leads from each of the batch's codes to its place, and has no other row of it.
func (n *node) whole(id, count int64) []string {
	n.t.Helper()
	codes := n.codes(id)
	equal(n.t, "codes on pages", int64(len(codes)), count)
	equal(n.t, "index rows", n.rows(fmt.Sprintf("codes WHERE batch = %d", id)), count)
	for i, c := range must(n.Check(n.ctx, codes)) {
		if c == nil || c.Batch != id || c.Serial != int64(i+1) || c.Code != codes[i] {
			n.t.Fatalf("the code at position %d is indexed as %+v", i, c)
		}
	}
	return codes
}
