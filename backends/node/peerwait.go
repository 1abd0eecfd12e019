package node

import (
	"errors"
	"time"
)

// peerPatience is how long a node waits for a peer that may know more than the store.
const peerPatience = 5 * time.Second

var errWaitingForPeers = errors.New("the node is waiting up to 5 s for its peers to confirm that the store lost nothing")

// peerWait holds reservations back until every peer has checked the store.
//
// A heartbeat commits only on a store that has all of its node's commits, so a peer has
// reported in when its heartbeat is newer than at the first look. Age says nothing: in a
// restored store every heartbeat looks old.
type peerWait struct {
	// inFull is for a certain rewind, after which the store may not even list the peers.
	inFull    bool
	since     time.Time
	firstSeen map[string]time.Time
}

// restarted returns a wait that begins anew. The receiver may be nil.
func (w *peerWait) restarted() *peerWait { return &peerWait{inFull: w != nil && w.inFull} }

func (w *peerWait) over(peers []peer, now time.Time) bool {
	if w.firstSeen == nil {
		w.since, w.firstSeen = now, map[string]time.Time{}
		for _, p := range peers {
			w.firstSeen[p.ID] = p.LastSeen
		}
	}
	reported := !w.inFull
	for _, p := range peers {
		if p.stillRepairing() {
			return false
		}
		if p.Repairing || !p.LastSeen.After(w.firstSeen[p.ID]) {
			reported = false
		}
	}
	return reported || now.Sub(w.since) >= peerPatience
}
