// Package node is a process's standing with its store: its heartbeat, its clock, and the
// gate that keeps requests from a store that is down or has gone back in time.
package node

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/singleflight"

	"idmint/backends"
	"idmint/backends/mirror"
	"idmint/backends/store"
)

const (
	sharedInterval   = 500 * time.Millisecond
	embeddedInterval = 2 * time.Second
	// shutInterval is the pause between heartbeats while the gate is shut.
	shutInterval = 50 * time.Millisecond
	// lapse is the silence after which a node counts as out of touch, to itself and to others.
	lapse = 3 * time.Second
)

// Schemes is what the heartbeat needs of the parts that issue IDs.
type Schemes struct {
	// Redefine makes the node obey keys that were changed on any node.
	Redefine func([]backends.Mark)
	// Workers describes the worker IDs that the node holds.
	Workers func() string
}

// Node is one process's membership of a store.
type Node struct {
	id      string
	address string
	started time.Time
	stores  *mirror.Stores
	clock   *Clock
	log     *zap.Logger

	gate    *gate
	witness *witness
	own     *store.Store // for heartbeats and repairs, which pass a shut gate
	public  *store.Store

	schemes atomic.Pointer[Schemes]
	ready   atomic.Bool
	alone   atomic.Bool
	settled chan struct{}
	settle  func()
	polls   singleflight.Group

	standing // belongs to Run's goroutine
}

// standing is how far the node has come in trusting its store.
type standing struct {
	joined   bool
	rewound  bool      // a rewind was noticed and is not repaired yet
	wait     *peerWait // nil unless the node is waiting for its peers
	revision int64     // the last change that it obeys
	openedAt time.Time
	failing  bool
}

// New returns a node that has not joined its store yet. address is what NODES shows.
func New(stores *mirror.Stores, clock *Clock, address string, log *zap.Logger) *Node {
	n := &Node{id: store.RandomID(), address: address, started: clock.Wall(), stores: stores, clock: clock, log: log}
	n.settled = make(chan struct{})
	n.settle = sync.OnceFunc(func() { close(n.settled) })
	n.gate = newGate(stores.Serving().NoteUp)
	n.witness = newWitness(stores, n.gate)
	n.own = stores.Serving().Guarded(ownGuard{witness: n.witness})
	n.public = stores.Serving().Guarded(publicGuard{n.witness})
	return n
}

// ID is random for each process.
func (n *Node) ID() string { return n.id }

// Store returns the handle that schemes must use.
func (n *Node) Store() *store.Store { return n.public }

// Ready reports whether the node has started. An outage after that does not change it.
func (n *Node) Ready() bool { return n.ready.Load() }

// Settled is closed when the node is ready, or has found its store unreachable.
func (n *Node) Settled() <-chan struct{} { return n.settled }

// Run joins the store and keeps in touch with it until ctx ends, and then leaves.
// It returns an error only if the node must not start.
func (n *Node) Run(ctx context.Context, schemes Schemes) error {
	n.schemes.Store(&schemes)
	defer n.leave(ctx)
	for ctx.Err() == nil {
		err := n.step(ctx)
		if err != nil && !n.Ready() && (backends.KindOf(err) != backends.KindTryAgain || errors.Is(err, store.ErrLossy)) {
			return err
		}
		if ctx.Err() == nil {
			n.report(err)
		}
		n.pause(ctx)
	}
	return nil
}

// step takes the gate's concern, does what it calls for, and opens the gate if nothing is left.
func (n *Node) step(ctx context.Context) error {
	switch n.gate.takeConcern() {
	case concernRewind:
		n.joined, n.rewound = false, true
	case concernDoubt:
		n.wait = n.wait.restarted()
	case concernNone:
	}
	if !n.joined {
		if err := n.join(ctx); err != nil {
			return err
		}
	}
	peers, err := n.beat(ctx)
	if err != nil {
		return err
	}
	if n.wait == nil && slices.ContainsFunc(peers, peer.stillRepairing) {
		n.wait = &peerWait{inFull: true} // a rewind to before this node's first commit
	}
	if n.wait != nil && !n.wait.over(peers, time.Now()) {
		n.gate.explain(errWaitingForPeers)
		return nil
	}
	n.wait = nil
	if n.gate.open() {
		n.openedAt = time.Now()
		n.ready.Store(true)
		n.settle()
	}
	return nil
}

func (n *Node) report(err error) {
	switch {
	case err != nil:
		n.gate.shutForOutage(err, n.witness.lastCommit())
		n.settle()
		if !n.failing {
			n.log.Error("the store is unavailable; serving from reserves", zap.Error(err))
		}
	case n.failing:
		n.log.Info("the store answers again")
	}
	n.failing = err != nil
}

func (n *Node) pause(ctx context.Context) {
	interval, concerned := embeddedInterval, n.gate.concerned
	switch {
	case n.failing:
		interval, concerned = 4*shutInterval, nil
	case n.gate.refusal() != nil:
		interval = shutInterval
	case n.own.Shared():
		interval = sharedInterval
	}
	select {
	case <-time.After(interval):
	case <-concerned:
	case <-ctx.Done():
	}
}

// leave tells the others not to wait for this node.
func (n *Node) leave(ctx context.Context) {
	if !n.joined || n.failing {
		return
	}
	if err := n.own.Update(context.WithoutCancel(ctx), func(tx *store.Tx) error { return tx.Forget(n.id) }); err != nil {
		n.log.Warn("could not sign off from the store", zap.Error(err))
	}
}
