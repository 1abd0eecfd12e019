package node

import (
	"context"
	"errors"
	"slices"
	"time"

	"idmint/backends"
	"idmint/backends/store"
)

const (
	// slowBeat shuts the gate before the first request that met the same trouble has timed out.
	slowBeat = backends.Patience - sharedInterval - 100*time.Millisecond
	// forgetAfter is the silence after which a node is taken off the list, and no longer waited for.
	forgetAfter = 30 * time.Second
)

var errSlowStore = errors.New("the store is not answering")

// peer is another node, and how long it had been silent when its heartbeat was read.
type peer struct {
	store.Heartbeat
	silence time.Duration
}

func (p peer) inTouch() bool        { return p.silence <= lapse }
func (p peer) stillRepairing() bool { return p.Repairing && p.inTouch() }

// beat learns the state of the cluster and then reports in. Its commit vouches for what it read.
func (n *Node) beat(ctx context.Context) ([]peer, error) {
	shut := make(chan struct{})
	watchdog := time.AfterFunc(slowBeat, func() {
		defer close(shut)
		if last := n.witness.lastCommit(); time.Since(last) >= slowBeat {
			n.gate.shutForOutage(errSlowStore, last)
		}
	})
	defer func() {
		if !watchdog.Stop() {
			<-shut
		}
	}()

	var peers []peer
	if n.own.Shared() {
		var err error
		if peers, err = n.observeCluster(ctx); err != nil {
			return nil, err
		}
	}
	n.alone.Store(len(peers) == 0)
	return peers, n.own.Update(ctx, func(tx *store.Tx) error {
		if err := tx.Beat(n.heartbeat()); err != nil {
			return err
		}
		return tx.Forget(n.departed(peers)...)
	})
}

func (n *Node) observeCluster(ctx context.Context) ([]peer, error) {
	peers, offset, err := n.readPeers(ctx, n.own)
	if err != nil {
		return nil, err
	}
	var offsets []time.Duration
	for _, p := range peers {
		if p.inTouch() {
			offsets = append(offsets, p.ClockOffset)
		}
	}
	n.clock.Observe(offset, offsets)
	if n.wait != nil && n.wait.inFull {
		return peers, nil // repairs bring changes back out of order
	}
	return peers, n.learnChanges(ctx)
}

// readPeers also returns how far this node's clock is ahead of the store's.
func (n *Node) readPeers(ctx context.Context, from *store.Store) (peers []peer, offset time.Duration, err error) {
	beats, err := from.Heartbeats(ctx)
	if err != nil {
		return nil, 0, err
	}
	asked, askedByWall := time.Now(), n.clock.Wall().Round(0)
	now, err := from.Now(ctx)
	if err != nil {
		return nil, 0, err
	}
	trip := time.Since(asked)
	if trip > backends.Patience {
		return nil, 0, store.ErrTimeout // the process was paused, so the readings do not belong together
	}
	for _, beat := range beats {
		if beat.ID != n.id {
			// A heartbeat from the future is from before the store's clock stepped back.
			peers = append(peers, peer{beat, now.Sub(beat.LastSeen).Abs()})
		}
	}
	return peers, askedByWall.Add(trip / 2).Sub(now), nil
}

func (n *Node) heartbeat() store.Heartbeat {
	return store.Heartbeat{
		ID: n.id, Address: n.address, Started: n.started, Workers: n.schemes.Load().Workers(),
		ClockOffset: n.clock.Offset(), Revision: n.revision, Repairing: n.rewound,
	}
}

// departed counts only silence that this node has witnessed: after an outage or a restore everyone looks old.
func (n *Node) departed(peers []peer) (ids []string) {
	if n.gate.refusal() != nil || time.Since(n.openedAt) < forgetAfter {
		return nil
	}
	for _, p := range peers {
		if p.silence > forgetAfter {
			ids = append(ids, p.ID)
		}
	}
	return ids
}

// Nodes returns the last report of every node, and this node's as of now.
func (n *Node) Nodes(ctx context.Context) ([]store.Heartbeat, error) {
	beats, err := n.public.Heartbeats(ctx)
	if own := slices.Index(nodeIDs(beats), n.id); own >= 0 {
		beats[own].Workers = n.schemes.Load().Workers()
	}
	return beats, err
}

// Alone reports whether the last heartbeat found no other node.
func (n *Node) Alone() bool { return n.alone.Load() }

func nodeIDs(beats []store.Heartbeat) []string {
	ids := make([]string, len(beats))
	for i, beat := range beats {
		ids[i] = beat.ID
	}
	return ids
}
