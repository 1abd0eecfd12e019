package sequences

import (
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"
)

// counter gives exactly the next n numbers, so a history that fits it has no gap.
var counter = porcupine.Model{
	Init: func() any { return int64(0) },
	Step: func(state, n, reply any) (bool, any) {
		return reply.(int64) == state.(int64)+n.(int64), reply
	},
}

func TestStrictIsALinearizableCounter(t *testing.T) {
	const clients, calls = 50, 100
	nodes, users := startCluster(t, 3)
	users[0].Script("SEQ.CREATE tickets STRICT => OK")
	operations := make([]porcupine.Operation, clients*calls)
	start := time.Now()
	var running sync.WaitGroup
	for id := range clients {
		client := nodes[id%len(nodes)].Client()
		running.Go(func() {
			for call := range calls {
				n := int64(1 + id%2*(call%3))
				op := porcupine.Operation{ClientId: id, Input: n, Call: int64(time.Since(start))}
				last, err := client.IncrBy(t.Context(), "tickets", n).Result()
				if err != nil {
					t.Error(err)
					return
				}
				op.Output, op.Return = last, int64(time.Since(start))
				operations[id*calls+call] = op
			}
		})
	}
	running.Wait()
	if !t.Failed() && !porcupine.CheckOperations(counter, operations) {
		t.Fatal("the history is not that of one counter")
	}
}

func TestRacingTakesGiveEachRefOneNumberAndLeaveNoGap(t *testing.T) {
	t.Parallel()
	const clients, refs = 9, 100
	nodes, users := startCluster(t, 3)
	users[0].Script("SEQ.CREATE invoices STRICT => OK")
	var taken [clients][refs]int
	var running sync.WaitGroup
	for id := range clients {
		client := nodes[id%len(nodes)].Client()
		running.Go(func() {
			for ref := range refs {
				var err error
				if taken[id][ref], err = client.Do(t.Context(), "SEQ.TAKE", "invoices", ref).Int(); err != nil {
					t.Error(err)
				}
			}
		})
	}
	running.Wait()
	for id, numbers := range taken {
		for ref, number := range numbers {
			if number != ref+1 {
				t.Fatalf("client %d got %d for ref %d", id, number, ref)
			}
		}
	}
	users[1].Script(fmt.Sprintf("INCR invoices => %d", refs+1))
}
