package node

import (
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"idmint/backends"
)

const (
	// maxSkew is how far two clocks may differ and still agree.
	maxSkew = 5 * time.Second
	// maxSlew is the most that the wall clock may gain or lose between two
	// comparisons without counting as having stepped.
	maxSlew = time.Second
)

// Clock is a node's time. It is the monotonic clock plus an anchor, so it never steps back.
//
//  1. The anchor only moves forward, to where the wall clock is.
//  2. Until the first comparison with a store, the wall clock is taken on trust.
//  3. After that, the anchor moves only at a comparison that finds the wall clock right.
//     The first such comparison sets it outright: nothing may be issued on a shared store before.
type Clock struct {
	wall      func() time.Time
	monotonic func() time.Duration
	started   time.Duration
	log       *zap.Logger

	anchor   atomic.Int64 // Unix nanoseconds at monotonic zero
	compared atomic.Pointer[comparison]

	mu           sync.Mutex
	lastAnchor   time.Duration // where the wall clock put the anchor at the last Observe
	everVerified bool
}

type comparison struct {
	offset  time.Duration
	refusal error
}

// NewClock returns a clock that reads the given sources.
func NewClock(wall func() time.Time, monotonic func() time.Duration, log *zap.Logger) *Clock {
	c := &Clock{wall: wall, monotonic: monotonic, started: monotonic(), log: log}
	c.lastAnchor = c.wallAnchor()
	c.anchor.Store(int64(c.lastAnchor))
	return c
}

// SystemClock returns a clock that reads the machine's.
func SystemClock(log *zap.Logger) *Clock {
	start := time.Now()
	return NewClock(time.Now, func() time.Duration { return time.Since(start) }, log)
}

// Wall returns what the machine says the time is. It may step either way.
func (c *Clock) Wall() time.Time { return c.wall() }

// Uptime returns how long ago the clock was made.
func (c *Clock) Uptime() time.Duration { return c.monotonic() - c.started }

// Now returns the node's time.
func (c *Clock) Now() time.Time {
	if !c.Compared() {
		c.followOnTrust()
	}
	return time.Unix(0, c.anchor.Load()+int64(c.monotonic()))
}

func (c *Clock) followOnTrust() {
	anchor := c.wallAnchor()
	if int64(anchor) <= c.anchor.Load() {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.Compared() {
		c.advance(anchor)
	}
}

// wallAnchor reads the wall clock first, so a delay between the two readings
// can only make the anchor early, and advance ignores it.
func (c *Clock) wallAnchor() time.Duration {
	wall := time.Duration(c.wall().UnixNano())
	return wall - c.monotonic()
}

func (c *Clock) advance(anchor time.Duration) {
	step := anchor - time.Duration(c.anchor.Load())
	if step <= 0 {
		return
	}
	c.anchor.Store(int64(anchor))
	if step > maxSkew {
		c.log.Warn("the wall clock stepped forward, and snowflakes follow it", zap.Duration("step", step))
	}
}

// Observe records a comparison with a shared store: this node's wall clock
// minus the store's, and the same for each peer.
func (c *Clock) Observe(offset time.Duration, peers []time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	anchor := c.wallAnchor()
	stepped := (anchor - c.lastAnchor).Abs() > maxSlew
	c.lastAnchor = anchor
	if stepped {
		return // the offset may be from either side of the step
	}
	result := &comparison{offset: offset}
	switch {
	case !agrees(offset, peers):
		result.refusal = skewRefusal(offset)
	case c.everVerified:
		c.advance(anchor)
	default:
		c.anchor.Store(int64(anchor))
		c.everVerified = true
	}
	c.logChange(result)
	c.compared.Store(result)
}

// agrees reports whether a clock is near the store's, or else near those of most peers.
func agrees(offset time.Duration, peers []time.Duration) bool {
	near := 0
	for _, peer := range peers {
		if (offset - peer).Abs() <= maxSkew {
			near++
		}
	}
	return offset.Abs() <= maxSkew || 2*near > len(peers)
}

func skewRefusal(offset time.Duration) error {
	direction := "ahead of"
	if offset < 0 {
		direction = "behind"
	}
	return backends.Unavailable(fmt.Errorf("clock skew: this node's clock is %s %s the store's, and the limit is %s; "+
		"snowflakes resume once the wrong clock is set", offset.Abs().Round(time.Millisecond), direction, maxSkew))
}

func (c *Clock) logChange(result *comparison) {
	switch wasSkewed := c.Skew() != nil; {
	case result.refusal != nil && !wasSkewed:
		c.log.Error("refusing snowflakes", zap.Error(result.refusal))
	case result.refusal == nil && wasSkewed:
		c.log.Info("the clock agrees with the cluster again", zap.Duration("offset", result.offset))
	}
}

// Compared reports whether the clock has been compared with a shared store's.
func (c *Clock) Compared() bool { return c.compared.Load() != nil }

// Skew returns an error while the wall clock disagrees with the store and the peers.
func (c *Clock) Skew() error {
	if last := c.compared.Load(); last != nil {
		return last.refusal
	}
	return nil
}

// Offset returns the wall clock minus the store's at the last comparison.
func (c *Clock) Offset() time.Duration {
	if last := c.compared.Load(); last != nil {
		return last.offset
	}
	return 0
}
