package node

import (
	"testing"
	"time"

	"idmint/backends/store"
)

func TestPeerWait(t *testing.T) {
	start := time.Unix(1000, 0)
	seen := func(id string, at int64) peer {
		return peer{Heartbeat: store.Heartbeat{ID: id, LastSeen: time.Unix(at, 0)}}
	}
	repairing := func(silence time.Duration) peer {
		p := seen("a", 2)
		p.Repairing, p.silence = true, silence
		return p
	}
	for name, c := range map[string]struct {
		inFull bool
		later  []peer
		after  time.Duration
		over   bool
	}{
		"a peer has not beaten again":          {later: []peer{seen("a", 1)}, after: peerPatience - 1},
		"it has":                               {later: []peer{seen("a", 2)}, over: true},
		"it has left":                          {over: true},
		"its successor has reported in":        {later: []peer{seen("b", 1)}, over: true},
		"it stays silent":                      {later: []peer{seen("a", 1)}, after: peerPatience, over: true},
		"it is still repairing":                {later: []peer{repairing(0)}, after: time.Hour},
		"it died while repairing":              {later: []peer{repairing(time.Minute)}, after: peerPatience, over: true},
		"after a rewind others may be missing": {inFull: true, later: []peer{seen("a", 2)}, after: peerPatience - 1},
		"but not for ever":                     {inFull: true, after: peerPatience, over: true},
	} {
		wait := &peerWait{inFull: c.inFull}
		if wait.over([]peer{seen("a", 1)}, start) {
			t.Errorf("%s: over at the first look", name)
		}
		if over := wait.over(c.later, start.Add(c.after)); over != c.over {
			t.Errorf("%s: over is %v", name, over)
		}
	}
}

func TestAConcernRaisedMeanwhileKeepsTheGateShut(t *testing.T) {
	g := newGate(func(bool) {})
	g.takeConcern()
	g.raise(concernRewind, errRewound)
	g.raise(concernDoubt, errInDoubt)
	if g.open() || g.refusal() == nil {
		t.Error("the gate opened over a concern")
	}
	if taken := g.takeConcern(); taken != concernRewind || !g.open() || g.admit(t.Context()) != nil {
		t.Errorf("took concern %d, and then the refusal was %v", taken, g.refusal())
	}
}
