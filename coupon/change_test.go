package coupon

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"pgregory.net/rapid"

	"idmint/backends"
	"idmint/backends/store"
	"idmint/backends/store/storetest"
	"idmint/coupon/couponsql"
)

func TestACodesLifeInOneCommitOrInMany(t *testing.T) {
	life := []struct {
		action     Action
		ref, owner string
		done       bool
		err        error
	}{
		{Claim, "", "ann", true, nil},
		{Claim, "", "ann", true, nil},
		{Claim, "", "bob", false, nil},
		{Redeem, "o1", "bob", false, errNotOwner},
		{Release, "overtaken", "", false, nil},
		{Redeem, "overtaken", "", false, nil},
		{Redeem, "o1", "ann", true, nil},
		{Redeem, "o1", "", true, nil},
		{Redeem, "o2", "", false, nil},
		{Release, "overtaken while spent", "", false, nil},
		{Redeem, "o1", "", true, nil},
		{Release, "o1", "", true, nil},
		{Redeem, "o1", "", false, nil},
		{Redeem, "overtaken while spent", "", false, nil},
		{Redeem, "o2", "", true, nil},
		{Release, "o1", "", true, nil},
		{Redeem, "o3", "", false, nil},
	}
	onEachStore(t, func(t *testing.T, n *node) {
		n.importAll("p", []string{"A-1", "A-2"})
		for i, code := range n.drain("p") {
			var changes []*Change
			for _, step := range life {
				changes = append(changes, &Change{Action: step.action, Code: "a" + code[2:], Ref: step.ref, Owner: step.owner, Permit: anyPool})
			}
			for group := range slices.Chunk(changes, 1+i*len(life)) {
				n.Apply(n.ctx, group)
			}
			for k, step := range life {
				if changes[k].Done != step.done || !errors.Is(changes[k].Err, step.err) {
					t.Fatalf("step %d: got %+v, want %+v", k, changes[k], step)
				}
			}
			if c := n.check(code); c.State != Redeemed || c.Owner != "ann" || c.Ref != "o2" || c.Claimed.IsZero() || c.Redeemed.IsZero() {
				t.Fatalf("got %+v", c)
			}
		}
		sameCodes(t, must(n.Owned(n.ctx, "p", "ann")), []string{"A-1", "A-2"})
		equal(t, "bob's codes", len(must(n.Owned(n.ctx, "p", "bob"))), 0)
	})
}

func TestOnlyAnIssuedCodeOfAPermittedPoolCanBeSpent(t *testing.T) {
	onEachStore(t, func(t *testing.T, n *node) {
		id := n.fill("p", 3)
		code := n.codes(id)[2]
		for _, action := range []Action{Claim, Redeem} {
			refused(t, errOf(n.change(action, code, "o1", "ann")), KindNoCoupon)
			refused(t, errOf(n.change(action, "UNKNOWN", "o1", "ann")), KindNoCoupon)
		}
		succeeds(t, n.Issue(n.ctx, id))
		succeeds(t, n.Issue(n.ctx, id))
		equal(t, "pool", must(n.Pool(n.ctx, "p")), PoolInfo{Name: "p", Issued: 3, Batches: 1})

		denied := errors.New("denied")
		change := &Change{Action: Redeem, Code: code, Ref: "o0", Permit: func(string) error { return denied }}
		n.Apply(n.ctx, []*Change{change})
		equal(t, "error", change.Err, denied)
		equal(t, "redeemed", must(n.change(Redeem, code, "o1", "ann")), true)
		equal(t, "owner", n.check(code).Owner, "ann")
	})
}

func TestOneOfManySimultaneousRedemptionsWins(t *testing.T) {
	storetest.Each(t, func(t *testing.T, open func() *store.Store) {
		nodes := []*node{startNode(t, open(), Options{}), startNode(t, open(), Options{})}
		nodes[0].fill("p", 10)
		for _, code := range nodes[0].drain("p") {
			var wins atomic.Int64
			var clients sync.WaitGroup
			for i := range 50 {
				clients.Go(func() {
					if must(nodes[i%2].change(Redeem, code, fmt.Sprint("order", i), "")) {
						wins.Add(1)
					}
				})
			}
			clients.Wait()
			equal(t, "winners", wins.Load(), 1)
		}
	})
}

func TestExpiredCodesAreSkippedButARedemptionStands(t *testing.T) {
	onEachStore(t, func(t *testing.T, n *node) {
		old, fresh := n.fill("p", 5), n.fill("p", 2)
		issued := n.pop("p", 2)
		must(n.change(Redeem, issued[0], "o1", ""))
		n.expire(old)
		equal(t, "stock", n.stock("p"), 2)
		equal(t, "batch", must(n.Batch(n.ctx, old)).State, couponsql.Expired)
		sameCodes(t, n.drain("p"), n.codes(fresh))
		equal(t, "a retry", must(n.change(Redeem, issued[0], "o1", "")), true)
		refused(t, errOf(n.change(Redeem, issued[1], "o2", "")), KindExpired)
		refused(t, errOf(n.change(Claim, issued[1], "", "ann")), KindExpired)
		refused(t, n.Issue(n.ctx, old), KindExpired)
	})
}

func TestVoidingABatchSparesWhatItPromises(t *testing.T) {
	onEachStore(t, func(t *testing.T, n *node) {
		id := n.fill("p", 3)
		codes := n.codes(id)
		must(n.change(Redeem, n.pop("p", 2)[0], "o1", ""))
		states := func() [3]State {
			return [3]State{n.check(codes[0]).State, n.check(codes[1]).State, n.check(codes[2]).State}
		}

		succeeds(t, n.VoidBatch(n.ctx, id, true))
		equal(t, "states", states(), [3]State{Redeemed, Issued, Void})
		equal(t, "codes", int64(len(n.drain("p")))+n.stock("p"), 0)
		succeeds(t, n.VoidBatch(n.ctx, id, false))
		succeeds(t, n.VoidBatch(n.ctx, id, true))
		equal(t, "states", states(), [3]State{Redeemed, Void, Void})
		refused(t, errOf(n.change(Redeem, codes[1], "o2", "")), KindVoid)
		refused(t, n.Issue(n.ctx, id), KindVoid)
		equal(t, "added again", must(n.add("p", codes...)), 0)
		refused(t, n.VoidBatch(n.ctx, 1, false), backends.KindOther)
	})
}

func TestAPoolBehavesAsAQueueWhoseVoidCodesAreSkipped(t *testing.T) {
	n, round := startNode(t, storetest.Open(t), Options{}), 0
	rapid.Check(t, func(t *rapid.T) {
		round++
		pool := fmt.Sprint("p", round)
		var queue, all []string
		var issued int64
		for step := range rapid.IntRange(1, 12).Draw(t, "steps") {
			switch size := rapid.IntRange(1, 5).Draw(t, "size"); rapid.IntRange(0, 3).Draw(t, "action") * min(len(all), 1) {
			case 0:
				must(n.add(pool, numbered(fmt.Sprint(pool, "s", step, "c%d"), 0, size)...))
				ids := must(n.Batches(n.ctx, pool))
				codes := n.codes(ids[len(ids)-1])
				queue, all = append(queue, codes...), append(all, codes...)
			case 1:
				size = min(size, len(queue)+1)
				want := queue[:min(size, len(queue))]
				if got := n.pop(pool, size); !slices.Equal(got, want) {
					t.Fatalf("popped %v, want %v", got, want)
				}
				queue, issued = queue[len(want):], issued+int64(len(want))
			default:
				code := rapid.SampledFrom(all).Draw(t, "void")
				if err := n.VoidCode(n.ctx, code, anyPool); err != nil || n.check(code).State != Void {
					t.Fatalf("voiding: %v", err)
				}
				queue = slices.DeleteFunc(queue, func(c string) bool { return c == code })
			}
			if info := must(n.Pool(n.ctx, pool)); n.stock(pool) != int64(len(queue)) || info.Available != int64(len(queue)) || info.Issued != issued {
				t.Fatalf("got %+v, want %d available and %d issued", info, len(queue), issued)
			}
		}
	})
}

func TestAVoidCodeIsSkippedOnEachStore(t *testing.T) {
	onEachStore(t, func(t *testing.T, n *node) {
		codes := n.codes(n.importAll("p", numbered("C%d", 0, 5)).ID)
		succeeds(t, n.VoidCode(n.ctx, codes[0], anyPool))
		succeeds(t, n.VoidCode(n.ctx, codes[4], anyPool))
		equal(t, "stock", n.stock("p"), 3)
		equal(t, "taken", must(n.take("p", "ann")), codes[1])
		sameCodes(t, n.drain("p"), codes[2:4])
		refused(t, errOf(n.change(Claim, codes[0], "", "ann")), KindVoid)
		refused(t, n.VoidCode(n.ctx, "UNKNOWN", anyPool), KindNoCoupon)
	})
}
