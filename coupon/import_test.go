package coupon

import (
	"slices"
	"strings"
	"testing"
	"time"

	"idmint/backends"
	"idmint/backends/store"
	"idmint/backends/store/storetest"
	"idmint/coupon/couponsql"
)

func TestAddedCodesComeOutAsGivenAndAreKnownHoweverTyped(t *testing.T) {
	onEachStore(t, func(t *testing.T, n *node) {
		odd := []string{"ab-1", "007", "'; --\\", "\x00\xff", "купон", strings.Repeat("z", MaxCodeBytes)}
		equal(t, "added", must(n.add("p", append(odd, "AB1")...)), 6)
		equal(t, "added elsewhere", must(n.add("q", "Ａ Ｂ－１", "КУПОН")), 0)
		refused(t, errOf(n.Pool(n.ctx, "q")), KindNoPool)
		refused(t, errOf(n.add("p", "GOOD", strings.Repeat("z", MaxCodeBytes+1))), backends.KindOther)
		equal(t, "as given", n.check("A B 1").Code, "ab-1")

		questions := []*Membership{{Pool: "p", Code: "AB1"}, {Pool: "q", Code: "AB1"}, {Pool: "p", Code: "GOOD"}, {Pool: "p"}}
		n.Contains(n.ctx, questions)
		for i, q := range questions {
			equal(t, "member", q.Member && q.Err == nil, i == 0)
		}
		sameCodes(t, n.drain("p"), odd)
		n.Contains(n.ctx, questions)
		equal(t, "member once popped", questions[0].Member, false)
		equal(t, "added once popped", must(n.add("p", "ab-1")), 0)
	})
}

func TestALargeAdditionIsLiveWhenItReturns(t *testing.T) {
	onEachStore(t, func(t *testing.T, n *node) {
		codes := numbered("C%d", 0, 3000)
		additions := []*Addition{{Pool: "p", Codes: codes[:10]}, {Pool: "p", Codes: slices.Concat(codes, codes)}, {Pool: "p", Codes: codes[10:20]}}
		n.Add(n.ctx, additions)
		for i, want := range []int64{10, 2990, 0} {
			succeeds(t, additions[i].Err)
			equal(t, "added", additions[i].Added, want)
		}
		sameCodes(t, n.drain("p"), codes)
	})
}

func TestAnImportGoesLiveWholeThroughAnyNodes(t *testing.T) {
	storetest.Each(t, func(t *testing.T, open func() *store.Store) {
		a, b := startNode(t, open(), Options{}), startNode(t, open(), Options{})
		must(a.add("other", "C5"))
		id := must(a.BeginImport(a.ctx, "p"))
		equal(t, "new", must(b.AddToImport(b.ctx, id, numbered("C%d", 0, 700))), 699)
		equal(t, "new", must(a.AddToImport(a.ctx, id, append(numbered("C%d", 600, 1000), "c-999"))), 300)
		equal(t, "a code before the commit", a.check("C1"), nil)
		refused(t, errOf(a.Pop(a.ctx, "p", 1)), backends.KindTryAgain)
		must(b.CommitImport(b.ctx, id))
		info := a.settled(id)
		equal(t, "known", info.Collisions, 102)
		equal(t, "a repeated commit", must(a.CommitImport(a.ctx, id)), info)
		refused(t, errOf(a.AddToImport(a.ctx, id, []string{"LATE"})), backends.KindOther)
		refused(t, a.AbortImport(a.ctx, id), backends.KindOther)
		sameCodes(t, append(a.whole(id, 999), "C5"), numbered("C%d", 0, 1000))
		equal(t, "an import of nothing new", a.importAll("p", []string{"C1"}).State, couponsql.Drained)
		equal(t, "codes", len(b.drain("p")), 999)
	})
}

func TestAnImportThatItsClientLeftFailsAndFreesItsCodes(t *testing.T) {
	storetest.Each(t, func(t *testing.T, open func() *store.Store) {
		n := idleNode(t, open(), Options{ImportIdle: time.Millisecond})
		id := must(n.BeginImport(n.ctx, "p"))
		must(n.AddToImport(n.ctx, id, numbered("C%d", 0, 600)))
		n.start()
		equal(t, "state", n.settled(id).State, couponsql.Failed)
		equal(t, "rows", n.rows("codes")+n.rows("imports"), 0)
		refused(t, errOf(n.CommitImport(n.ctx, id)), backends.KindOther)
		equal(t, "codes", len(n.drain("p")), 0)
	})
}

func TestRunningAKilledImportAgainLosesNoCode(t *testing.T) {
	storetest.Each(t, func(t *testing.T, open func() *store.Store) {
		n, codes := idleNode(t, open(), Options{}), numbered("C%d", 0, 600)
		killed := must(n.BeginImport(n.ctx, "p"))
		must(n.AddToImport(n.ctx, killed, codes[:400]))
		n.exec("UPDATE idmint_coupon_batches SET created = created - 1000 WHERE id = ?", store.Int(killed))
		again := must(n.BeginImport(n.ctx, "p"))
		refused(t, errOf(n.AddToImport(n.ctx, again, codes)), backends.KindTryAgain)

		succeeds(t, n.AbortImport(n.ctx, killed))
		must(n.AddToImport(n.ctx, again, codes)) // before the first one's codes are freed
		n.start()
		must(n.CommitImport(n.ctx, again))
		n.settled(killed)
		n.settled(again)
		sameCodes(t, n.whole(again, 600), codes)
	})
}

func TestAddingAgainAfterAKilledAttemptLosesNoCode(t *testing.T) {
	for _, count := range []int{2, maxQuickAdd + 1} {
		onEachStore(t, func(t *testing.T, n *node) {
			codes := numbered("C%d", 0, count)
			killed := must(n.BeginImport(n.ctx, "p"))
			must(n.AddToImport(n.ctx, killed, codes[:1]))
			n.exec("UPDATE idmint_coupon_batches SET created = created + 60000 WHERE id = ?", store.Int(killed)) // its age is no matter
			bystander := &Addition{Pool: "p", Codes: []string{"OTHER"}}
			additions := []*Addition{{Pool: "p", Codes: codes}}
			for range 50 {
				additions = append(additions, &Addition{Pool: "p", Codes: codes[:1]})
			}
			n.Add(n.ctx, append(additions, bystander))
			for _, again := range additions {
				refused(t, again.Err, backends.KindTryAgain)
			}
			equal(t, "added beside it", must(bystander.Added, bystander.Err), 1)

			succeeds(t, n.AbortImport(n.ctx, killed))
			equal(t, "added", must(n.add("p", codes...)), int64(count))
			sameCodes(t, n.drain("p"), append(codes, "OTHER"))
		})
	}
}

func TestAnAdditionThatWaitsIsNotOvertaken(t *testing.T) {
	onEachStore(t, func(t *testing.T, n *node) {
		open := must(n.BeginImport(n.ctx, "p"))
		must(n.AddToImport(n.ctx, open, []string{"HELD"}))
		first, second := &Addition{Pool: "a", Codes: []string{"HELD", "X"}}, &Addition{Pool: "b", Codes: []string{"X"}}
		added := make(chan struct{})
		go func() { n.Add(n.ctx, []*Addition{first, second}); close(added) }()
		time.Sleep(briefWait / 10) // the outcome is the same whether or not it has begun to wait
		succeeds(t, n.AbortImport(n.ctx, open))
		<-added
		equal(t, "added", [2]int64{must(first.Added, first.Err), must(second.Added, second.Err)}, [2]int64{2, 0})
	})
}
