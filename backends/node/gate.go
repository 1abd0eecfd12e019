package node

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"idmint/backends"
)

// concern is what must be settled before a shut gate may open.
type concern uint8

const (
	concernNone   concern = iota // a heartbeat is enough
	concernDoubt                 // the store may have lost a peer's commits
	concernRewind                // it has lost ours
)

// gate lets requests through to the store, or says why not.
//
// Just after it shuts, requests wait for it, so a blip costs no error. Later they are
// refused at once, so a pipeline does not wait once for each of its commands.
type gate struct {
	noteUp    func(bool)
	concerned chan struct{}
	shut      atomic.Pointer[closure] // nil while open

	mu      sync.Mutex
	concern concern
}

type closure struct {
	reason       error
	patientUntil time.Time
	reopened     chan struct{}
}

func newGate(noteUp func(bool)) *gate {
	g := &gate{noteUp: noteUp, concerned: make(chan struct{}, 1)}
	g.raise(concernNone, errors.New("the node has not reached its store yet"))
	return g
}

// refusal returns nil while the gate is open.
func (g *gate) refusal() error {
	if c := g.shut.Load(); c != nil {
		return c.reason
	}
	return nil
}

func (g *gate) admit(ctx context.Context) error {
	c := g.shut.Load()
	if c == nil {
		return nil
	}
	if wait := time.Until(c.patientUntil); wait > 0 {
		select {
		case <-c.reopened:
		case <-time.After(wait):
		case <-ctx.Done():
		}
	}
	return g.refusal()
}

// raise shuts the gate until the node has dealt with the concern.
func (g *gate) raise(concern concern, reason error) {
	g.close(concern, reason, time.Now())
	if concern != concernNone {
		select {
		case g.concerned <- struct{}{}:
		default:
		}
	}
}

// explain changes the reason of a gate that stays shut.
func (g *gate) explain(reason error) { g.close(concernNone, reason, time.Now()) }

// shutForOutage shuts the gate until the next heartbeat. The store last answered at the given time.
func (g *gate) shutForOutage(reason error, since time.Time) { g.close(concernNone, reason, since) }

func (g *gate) close(concern concern, reason error, since time.Time) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.concern = max(g.concern, concern)
	next := closure{patientUntil: since.Add(backends.Patience), reopened: make(chan struct{})}
	if current := g.shut.Load(); current != nil {
		next = *current
	}
	next.reason = backends.Unavailable(reason)
	g.shut.Store(&next)
	g.noteUp(false)
}

// takeConcern makes the pending concern the caller's to settle.
func (g *gate) takeConcern() concern {
	g.mu.Lock()
	defer g.mu.Unlock()
	taken := g.concern
	g.concern = concernNone
	return taken
}

// open reports whether it opened the gate. It does not if a concern came up since takeConcern.
func (g *gate) open() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	c := g.shut.Load()
	if c == nil || g.concern != concernNone {
		return false
	}
	g.shut.Store(nil)
	g.noteUp(true)
	close(c.reopened)
	return true
}
