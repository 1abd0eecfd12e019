package coupon

import (
	"testing"

	"idmint/backends"
	"idmint/backends/store/storetest"
	"idmint/testenv"
)

func TestNothingIsDecidedOnATableThatIsHalfRestored(t *testing.T) {
	db := testenv.MySQL(t)
	n := idleNode(t, storetest.MySQL(t, db.DSN), Options{})
	must(n.add("p", "A", "B", "C"))
	code := must(n.take("p", "ann"))
	must(n.change(Redeem, code, "o1", ""))
	for _, name := range []string{"batches", "claims", "codes", "holes", "releases"} {
		table := "idmint_coupon_" + name
		must(db.DB().Exec("RENAME TABLE " + table + " TO whole"))
		must(db.DB().Exec("CREATE TABLE " + table + " LIKE whole"))
		for _, err := range []error{
			errOf(n.Pop(n.ctx, "p", 1)), errOf(n.take("p", "ann")), errOf(n.change(Redeem, code, "o2", "")), errOf(n.add("p", code)),
			errOf(n.Available(n.ctx, "p")), errOf(n.Check(n.ctx, []string{code})), errOf(n.Owned(n.ctx, "p", "ann")), errOf(n.Pool(n.ctx, "p")),
		} {
			refused(t, err, backends.KindTryAgain)
		}
		must(db.DB().Exec("INSERT INTO " + table + " SELECT * FROM whole"))
		must(db.DB().Exec("DROP TABLE whole"))
		equal(t, "stock", n.stock("p"), 2)
		equal(t, "redeemed again", must(n.change(Redeem, code, "o2", "")), false)
	}
}

func TestTheEndRowsAreNoBatchAndNoPool(t *testing.T) {
	onEachStore(t, func(t *testing.T, n *node) {
		equal(t, "pools", len(must(n.Stats(n.ctx, 5)).Pools), 0)
		equal(t, "the end batch", errOf(n.Batch(n.ctx, 1<<63-1)), ErrNoBatch)
		must(n.add("", "A"))
		equal(t, "the pool without a name", must(n.Pool(n.ctx, "")), PoolInfo{Available: 1, Batches: 1})
		equal(t, "its batches", len(must(n.Batches(n.ctx, ""))), 1)
	})
}
