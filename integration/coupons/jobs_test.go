package coupons_test

import (
	"fmt"
	"regexp"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"idmint/testenv"
)

const jobCodes = 20_000

// moment is a point in a job, recognised by what the working node sends to MySQL or to Redis.
type moment struct {
	name, stage string
	request     string
	skip        int64
	inRedis     bool
	executed    bool // the request is carried out, and only its reply is held back
	imported    bool
}

var moments = []moment{
	{name: "first codes", stage: "codes", request: `INTO idmint_coupon_codes`},
	{name: "later codes", stage: "codes", request: `INTO idmint_coupon_codes`, skip: 9, executed: true},
	{name: "pages", stage: "pages", request: `INTO idmint_coupon_pages`, executed: true},
	{name: "shuffling an import", stage: "pages", request: `INTO idmint_coupon_pages`, executed: true, imported: true},
	{name: "staging", stage: "staging", request: `\bsadd\b`, inRedis: true},
	{name: "staged", stage: "staging", request: `\bsadd\b`, inRedis: true, executed: true},
	{name: "listing", stage: "listing", request: `\beval\b`, inRedis: true},
	{name: "listed", stage: "listing", request: `\beval\b`, inRedis: true, executed: true},
}

// trap holds a node at a moment until it is released.
type trap struct {
	addr              string
	reached, answered atomic.Bool
	release           func()
}

func (m moment) trap(t *testing.T, target string) *trap {
	t.Helper()
	released := make(chan struct{})
	tr := &trap{release: sync.OnceFunc(func() { close(released) })}
	t.Cleanup(tr.release)
	holdIf := func(here bool) {
		if here {
			tr.reached.Store(true)
			<-released
		}
	}
	tr.addr = testenv.Intercept(t, target, &testenv.Interception{
		Request: regexp.MustCompile(m.request), Skip: m.skip,
		BeforeRequest: func() { holdIf(!m.executed) },
		BeforeReply: func() bool {
			holdIf(m.executed)
			tr.answered.Store(true)
			return true
		},
	})
	return tr
}

// startJob returns the ID of a batch that the node has begun to work on.
func (m moment) startJob(u user) string {
	if !m.imported {
		args := []any{jobCodes}
		if m.inRedis {
			args = append(args, "TO", "REDIS")
		}
		return u.fields("COUPON.GENERATE p", args...)["id"]
	}
	id := u.text("COUPON.IMPORT BEGIN p")
	u.expect(fmt.Sprint(jobCodes), "COUPON.IMPORT ADD "+id, numbered("I", jobCodes)...)
	return u.fields("COUPON.IMPORT COMMIT", id)["id"]
}

// The request that was held arrives, and a paused node wakes, only after half the codes have been popped.
func TestAJobEndsInOneWholeBatchWhateverHappensToItsNode(t *testing.T) {
	for _, m := range moments {
		for _, fault := range []string{"killed", "paused"} {
			t.Run(m.name+"/"+fault, func(t *testing.T) {
				t.Parallel()
				m.run(t, fault == "paused")
			})
		}
	}
}

func (m moment) run(t *testing.T, pause bool) {
	db, outside := testenv.MySQL(t), testenv.StartRedis(t)
	direct := []string{"--mysql", db.DSN, "--publish-redis", "redis://" + outside.Addr}
	var held *trap
	var worker *testenv.Node
	if m.inRedis {
		held = m.trap(t, outside.Addr)
		worker = testenv.StartNode(t, append(direct, "--publish-redis", "redis://"+held.addr)...)
	} else {
		held = m.trap(t, db.Addr)
		worker = testenv.StartNode(t, append(direct, "--mysql", db.DSNVia(held.addr))...)
	}
	first := connect(t, worker)
	id := m.startJob(first)
	testenv.Eventually(t, "the job reaches "+m.name, held.reached.Load)
	first.expectFields("state=loading stage="+m.stage, "COUPON.BATCH", id)
	first.expect("0", "SCARD p")
	if pause {
		worker.Pause()
	} else {
		worker.Kill()
	}

	successor := connect(t, testenv.StartNode(t, direct...))
	consumer, set := successor, "p"
	if m.inRedis {
		consumer, set = user{t, outside.Client()}, "p:"+id
	}
	var popped []string
	if m.name == "listed" {
		popped = consumer.list("SPOP", set, 100) // consumers are quicker than the takeover
	}
	if state := successor.settled(id); state != "live" {
		t.Fatalf("the batch ended as %v", successor.fields("COUPON.BATCH", id))
	}
	popped = append(popped, consumer.list("SPOP", set, jobCodes/2)...)

	held.release()
	testenv.Eventually(t, "the held request is answered", held.answered.Load)
	if pause {
		worker.Resume()
		testenv.Eventually(t, "the woken node serves", func() bool { return first.say("SADD other A1") == "0" })
		worker.Stop(t)
	}
	if m.inRedis {
		consumer.expect("["+set+"]", "LRANGE p:sets 0 -1")
	}
	successor.expect("["+id+"]", "COUPON.BATCHES p")
	successor.expectFields(fmt.Sprintf("count=%d loaded=%[1]d", jobCodes), "COUPON.BATCH", id)
	popped = append(popped, consumer.drain(set)...)
	expectDistinct(t, popped, jobCodes)
	for some := range slices.Chunk(popped, 1000) {
		successor.expect("1", "COUPON.CLAIM", some[0], "ann")
	}
}

func TestAJobOnTheEmbeddedStoreSurvivesRepeatedCrashes(t *testing.T) {
	t.Parallel()
	const count = 200_000
	node := testenv.StartNode(t)
	u := connect(t, node)
	go u.do("COUPON.GENERATE p", count) // not awaited, because it waits for the batch
	var id string
	for crashes := range 2 {
		testenv.Eventually(t, "progress", func() bool {
			ids, _ := u.do("COUPON.BATCHES p").StringSlice()
			if len(ids) == 0 {
				return false
			}
			id = ids[0]
			batch := u.fields("COUPON.BATCH", id)
			return crashes == 0 && batch["loaded"] != "0" || batch["stage"] != "codes"
		})
		node.Restart(t)
		u = connect(t, node)
	}
	u.settled(id)
	expectDistinct(t, u.drain("p"), count)
}
