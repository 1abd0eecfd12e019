package tools_test

import (
	"context"
	"database/sql"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"idmint/testenv"
)

// ledger records who issued each ID.
type ledger struct {
	mu      sync.Mutex
	issuers map[int64]string
}

// issuer draws IDs in the background until it is stopped.
type issuer struct {
	draws  atomic.Int64
	ended  atomic.Bool
	cancel context.CancelFunc
	group  errgroup.Group
}

func (l *ledger) start(t *testing.T, name string, draw func() (first, last int64, err error)) *issuer {
	ctx, cancel := context.WithCancel(t.Context())
	i := &issuer{cancel: cancel}
	i.group.Go(func() error {
		defer i.ended.Store(true)
		for ; ctx.Err() == nil; i.draws.Add(1) {
			first, last, err := draw()
			if err == nil {
				err = l.record(name, first, last)
			}
			if err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
			time.Sleep(time.Millisecond) // paces the load
		}
		return nil
	})
	return i
}

func (l *ledger) record(name string, first, last int64) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	for id := first; id <= last; id++ {
		if other, twice := l.issuers[id]; twice {
			return fmt.Errorf("%s had issued %d already", other, id)
		}
		l.issuers[id] = name
	}
	return nil
}

func (i *issuer) stop(t *testing.T) {
	t.Helper()
	i.cancel()
	must(t, i.group.Wait())
}

func issueForAWhile(t *testing.T, issuers ...*issuer) {
	t.Helper()
	for _, i := range issuers {
		goal := i.draws.Load() + 50
		testenv.Eventually(t, "more draws", func() bool { return i.draws.Load() >= goal || i.ended.Load() })
	}
}

// leaseLikeLeaf takes a segment: it adds the step and reads the row back in one transaction.
func leaseLikeLeaf(db *sql.DB) (first, last int64, err error) {
	tx, err := db.Begin()
	if err != nil {
		return 0, 0, err
	}
	defer func() { _ = tx.Rollback() }()
	if _, err := tx.Exec("UPDATE leaf_alloc SET max_id = max_id + step WHERE biz_tag = 'orders'"); err != nil {
		return 0, 0, err
	}
	if err := tx.QueryRow("SELECT max_id - step, max_id - 1 FROM leaf_alloc WHERE biz_tag = 'orders'").Scan(&first, &last); err != nil {
		return 0, 0, err
	}
	return first, last, tx.Commit()
}

func TestMovingFromARunningLeafRepeatsNoIDAndFailsNoDraw(t *testing.T) {
	store, source := testenv.MySQL(t).DSN, leaf(t, `('orders', 1, 7)`)
	nodes := []*testenv.Node{testenv.StartNode(t, "--mysql", store), testenv.StartNode(t, "--mysql", store)}
	from := []string{"import", "leaf", "--from", source.DSN}
	ids := &ledger{issuers: map[int64]string{}}

	old := ids.start(t, "Leaf", func() (int64, int64, error) { return leaseLikeLeaf(source.DB()) })
	issueForAWhile(t, old)
	succeed(t, nodes[0], append(from, "--carve", "1000000")...)
	var minting []*issuer
	for _, node := range nodes {
		client := node.Client()
		minting = append(minting, ids.start(t, node.Addr, func() (int64, int64, error) {
			id, err := client.Incr(context.Background(), "orders").Result()
			return id, id, err
		}))
	}
	issueForAWhile(t, append(minting, old)...)

	contains(t, succeed(t, nodes[1], append(from, "--carve", "1000000")...), "carved")
	issueForAWhile(t, append(minting, old)...)
	contains(t, fail(t, nodes[0], append(from, "--source-stopped")...).Stderr, "still running", "nothing was imported")

	old.stop(t)
	contains(t, succeed(t, nodes[0], append(from, "--source-stopped")...), "lifted")
	issueForAWhile(t, minting...)
	for i, node := range nodes {
		minting[i].stop(t)
		must(t, node.Client().IncrBy(t.Context(), "orders", 5_000_000).Err())
	}
}
