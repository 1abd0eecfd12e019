package node

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"idmint/backends"
	"idmint/backends/mirror"
	"idmint/backends/store"
)

var (
	errRewound = backends.Unavailable(errors.New("the store has gone back in time, as after a restore, and is being repaired"))
	errInDoubt = errors.New("the node was out of touch with the store, or the server changed; it is checking with its peers")
)

// witness notices a store that has lost commits.
//
//  1. Every transaction advances the node's counter last before COMMIT, on condition that
//     it is no lower than the last confirmed value. So nothing commits on a store that
//     has lost any commit of this node's.
//  2. Every mark that a transaction reserves from is compared with the mirror, which catches a single row put back.
//  3. A store can lose only a peer's commits if it went back less than a heartbeat or while
//     this node was silent. So a new server or a lapse makes the node wait for its peers.
type witness struct {
	stores *mirror.Stores
	gate   *gate

	// turn orders this node's commits, as the counter's row lock would anyway.
	turn      chan struct{}
	counter   backends.Mark // as last confirmed
	attempted int64         // never reused: a commit in doubt may hold it
	servers   uint64
	committed atomic.Pointer[time.Time]
}

func newWitness(stores *mirror.Stores, gate *gate) *witness {
	w := &witness{stores: stores, gate: gate, turn: make(chan struct{}, 1)}
	w.committed.Store(new(time.Now()))
	return w
}

func (w *witness) lastCommit() time.Time { return *w.committed.Load() }

// startCounter begins a new counter. The old ones stay in the mirror as evidence until the repair is done.
func (w *witness) startCounter(ctx context.Context, id backends.MarkID) error {
	var counter backends.Mark
	err := w.stores.Serving().Update(ctx, func(tx *store.Tx) error {
		marks, err := tx.Lock(id)
		if err == nil {
			marks[0].Save(backends.MirrorSoon)
			counter = *marks[0]
		}
		return err
	})
	if err != nil {
		return err
	}
	w.turn <- struct{}{}
	defer func() { <-w.turn }()
	w.counter, w.servers = counter, w.stores.Serving().ServerChanges()
	w.committed.Store(new(time.Now()))
	return nil
}

// commit ends tx. A gated transaction starts over if the gate has shut since it began.
func (w *witness) commit(tx *store.Tx, commit func() error, gated bool) error {
	select {
	case w.turn <- struct{}{}:
		defer func() { <-w.turn }()
	case <-tx.Context().Done():
		return store.ErrTimeout
	}
	shared := w.stores.Serving().Shared()
	if shared {
		if err := w.testify(tx, gated); err != nil {
			return err
		}
	}
	// The mirror is lowered first and raised last, so it is never above the store by our own doing.
	lowered, raised := tx.Saved()
	w.stores.Record(lowered...)
	if err := commit(); err != nil {
		return err
	}
	w.committed.Store(new(time.Now()))
	if shared {
		w.counter.Value = w.attempted
		raised = append(raised, w.counter)
	}
	w.stores.Record(raised...)
	return nil
}

func (w *witness) testify(tx *store.Tx, gated bool) error {
	if servers := w.stores.Serving().ServerChanges(); servers != w.servers || time.Since(w.lastCommit()) > lapse {
		w.servers = servers
		w.gate.raise(concernDoubt, errInDoubt)
	}
	if gated && w.gate.refusal() != nil {
		return store.ErrStartOver
	}
	w.attempted++
	intact, err := tx.Advance(w.counter.ID, w.counter.Value, w.attempted)
	if err == nil && !intact {
		w.gate.raise(concernRewind, errRewound)
		return errRewound
	}
	return err
}

// publicGuard stands between the schemes and the store.
type publicGuard struct{ *witness }

func (g publicGuard) Admit(ctx context.Context) error { return g.gate.admit(ctx) }

func (g publicGuard) Verify(ctx context.Context, locked []*backends.Mark) error {
	lagging, err := g.stores.Lagging(ctx, locked)
	if lagging {
		g.gate.raise(concernRewind, errRewound)
		return errRewound
	}
	return err
}

func (g publicGuard) Commit(tx *store.Tx, commit func() error) error {
	if err := g.stores.Trouble(); err != nil {
		return err
	}
	return g.commit(tx, commit, true)
}

func (g publicGuard) Mirrored(ctx context.Context) error { return g.stores.Flush(ctx) }

// ownGuard only counts commits, for the work that opens the gate.
type ownGuard struct {
	store.Unguarded
	witness *witness
}

func (g ownGuard) Commit(tx *store.Tx, commit func() error) error {
	return g.witness.commit(tx, commit, false)
}
