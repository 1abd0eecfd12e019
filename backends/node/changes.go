package node

import (
	"context"
	"errors"
	"math"
	"time"

	"idmint/backends"
	"idmint/backends/store"
)

const (
	obeyPoll = 20 * time.Millisecond
	// obeyPatience outlasts both a peer's silence and its wait after a rewind.
	obeyPatience = lapse + peerPatience
)

var errNotObeyed = backends.Unavailable(errors.New("the change is stored, but a node has not confirmed it yet: send the command again"))

// learnChanges applies the keys that were redefined since the last heartbeat, which acknowledges them.
// Revisions are handed out under one row lock, so they become visible in order.
func (n *Node) learnChanges(ctx context.Context) error {
	for {
		changed, err := n.own.Changes(ctx, n.revision)
		if err != nil || len(changed) == 0 {
			return err
		}
		n.schemes.Load().Redefine(changed)
		n.revision = changed[len(changed)-1].Revision
		if len(changed) < store.PageLen {
			return nil
		}
	}
}

// AwaitObeyed returns once every peer that is in touch with the store obeys the change with this revision.
func (n *Node) AwaitObeyed(ctx context.Context, revision int64) error {
	deadline := time.Now().Add(obeyPatience)
	for revision > 0 && n.public.Shared() {
		obeyed, err := n.obeyedRevision(ctx)
		if err != nil || obeyed >= revision {
			return err
		}
		if ctx.Err() != nil || time.Now().After(deadline) {
			return errNotObeyed
		}
		time.Sleep(obeyPoll)
	}
	return nil
}

// obeyedRevision shares one read among all who wait.
func (n *Node) obeyedRevision(ctx context.Context) (int64, error) {
	obeyed, err, _ := n.polls.Do("", func() (any, error) {
		peers, _, err := n.readPeers(ctx, n.public)
		obeyed := int64(math.MaxInt64)
		for _, p := range peers {
			if p.inTouch() {
				obeyed = min(obeyed, p.Revision)
			}
		}
		return obeyed, err
	})
	return obeyed.(int64), err //nolint:errcheck,forcetypeassert // as returned above
}
