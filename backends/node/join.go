package node

import (
	"context"
	"strings"
	"time"

	"go.uber.org/zap"

	"idmint/backends"
	"idmint/backends/mirror"
	"idmint/backends/store"
)

// join runs at the start and after a rewind. The node reports in only when it has returned.
func (n *Node) join(ctx context.Context) error {
	found, err := n.stores.Bind(ctx)
	if err != nil {
		return err
	}
	if !n.Ready() {
		n.revision = found.Revision // no key is in memory yet
	}
	if n.own.Shared() {
		err = n.joinShared(ctx)
	} else {
		err = n.joinEmbedded(ctx)
	}
	n.joined = err == nil
	return err
}

// joinEmbedded forgets all earlier nodes: the directory's lock shows that they are gone.
func (n *Node) joinEmbedded(ctx context.Context) error {
	beats, err := n.own.Heartbeats(ctx)
	if err != nil {
		return err
	}
	return n.own.Update(ctx, func(tx *store.Tx) error { return tx.Forget(nodeIDs(beats)...) })
}

func (n *Node) joinShared(ctx context.Context) error {
	left, err := n.stores.Counters(ctx)
	if err != nil {
		return err
	}
	// The new counter comes first, so that it shows a rewind during the rest.
	if err := n.witness.startCounter(ctx, backends.NodeMarks.With(n.id+"/"+store.RandomID())); err != nil {
		return err
	}
	counters := backends.IDs(left)
	stored, err := n.own.Read(ctx, counters...)
	if err != nil {
		return err
	}
	for i := range left {
		n.rewound = n.rewound || !stored[i].Exists() || stored[i].Value < left[i].Value
	}
	if n.rewound {
		if err := n.repair(ctx); err != nil {
			return err
		}
	}
	n.wait = n.wait.restarted()
	n.wait.inFull, n.rewound = n.wait.inFull || n.rewound, false

	return n.succeed(ctx, counters)
}

// succeed takes the place of the counters' owners.
func (n *Node) succeed(ctx context.Context, counters []backends.MarkID) error {
	// One commit leaves peers no moment with neither node to wait for.
	err := n.own.Update(ctx, func(tx *store.Tx) error {
		if err := tx.Forget(ownersOf(counters)...); err != nil {
			return err
		}
		return tx.Beat(n.heartbeat())
	})
	if err != nil {
		return err
	}
	if err := n.stores.DropCounters(ctx, counters); err != nil {
		return err
	}
	return n.own.Update(ctx, func(tx *store.Tx) error { return tx.Delete(counters...) })
}

func ownersOf(counters []backends.MarkID) (nodes []string) {
	for _, counter := range counters {
		name, _ := counter.Under(backends.NodeMarks)
		id, _, _ := strings.Cut(name, "/")
		nodes = append(nodes, id)
	}
	return nodes
}

// repair raises the store to what this node knows, and keeps peers waiting for as long as that takes.
func (n *Node) repair(ctx context.Context) error {
	n.own.NoteRewind(errRewound)
	n.gate.explain(errRewound)
	n.log.Error("the store has gone back in time; raising it to what this node knows")
	started := time.Now()
	var lastBeat time.Time
	progress := func() error {
		if time.Since(lastBeat) < sharedInterval {
			return nil
		}
		lastBeat = time.Now()
		return n.own.Update(ctx, func(tx *store.Tx) error { return tx.Beat(n.heartbeat()) })
	}
	if err := progress(); err != nil {
		return err
	}
	if err := n.stores.Repair(ctx, n.own, progress); err != nil {
		return err
	}
	// A later change must get a revision that this node has not seen.
	seen := backends.Mark{ID: backends.StoreMark, Value: n.revision, Token: 1}
	if err := mirror.Raise(ctx, n.own, []backends.Mark{seen}); err != nil {
		return err
	}
	n.log.Warn("the store is repaired; waiting for the other nodes to do the same", zap.Duration("took", time.Since(started)))
	return nil
}
