package node

import (
	"strings"
	"testing"
	"time"

	"go.uber.org/zap"
	"pgregory.net/rapid"

	"idmint/backends"
)

// handClock is a Clock whose sources move only when told to.
type handClock struct {
	*Clock
	wallTime time.Time
	elapsed  time.Duration
}

func newHandClock() *handClock {
	c := &handClock{wallTime: time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC), elapsed: time.Hour}
	c.Clock = NewClock(func() time.Time { return c.wallTime }, func() time.Duration { return c.elapsed }, zap.NewNop())
	return c
}

func (c *handClock) pass(d time.Duration) { c.wallTime, c.elapsed = c.wallTime.Add(d), c.elapsed+d }
func (c *handClock) step(d time.Duration) { c.wallTime = c.wallTime.Add(d) }

func (c *handClock) expectLead(t *testing.T, want time.Duration) {
	t.Helper()
	if got := c.Now().Sub(c.Wall()); got != want {
		t.Fatalf("the node's time is %v ahead of the wall clock, want %v", got, want)
	}
}

func TestClockKeepsPaceAndNeverStepsBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c := newHandClock()
		shared := rapid.Bool().Draw(t, "shared")
		if shared {
			c.Observe(0, nil)
		}
		for range 30 {
			before, passed := c.Now(), time.Duration(rapid.Int64Range(0, int64(time.Minute)).Draw(t, "passed"))
			c.pass(passed)
			c.step(rapid.SampledFrom([]time.Duration{0, 0, 6 * time.Millisecond, -time.Second, time.Hour, -time.Hour}).Draw(t, "step"))
			if shared {
				c.Observe(rapid.SampledFrom([]time.Duration{0, time.Hour}).Draw(t, "offset"), nil)
			}
			if moved := c.Now().Sub(before); moved < passed {
				t.Fatalf("moved by %v in %v", moved, passed)
			}
		}
	})
}

func TestClockWithoutAStoreFollowsTheWallForward(t *testing.T) {
	c := newHandClock()
	c.step(time.Hour)
	c.expectLead(t, 0)
	c.step(-time.Minute)
	c.expectLead(t, time.Minute)
	if c.pass(time.Second); c.Uptime() != time.Second {
		t.Errorf("uptime is %v", c.Uptime())
	}
}

func TestClockFollowsAStepOnlyOnceTheStoreAgrees(t *testing.T) {
	c := newHandClock()
	c.Observe(0, nil)
	c.step(time.Hour)
	c.expectLead(t, -time.Hour)
	c.Observe(0, nil) // measured before the step
	c.expectLead(t, -time.Hour)
	c.Observe(time.Hour, nil)
	c.expectLead(t, -time.Hour)
	if err := c.Skew(); backends.KindOf(err) != backends.KindTryAgain || !strings.Contains(err.Error(), "1h0m0s ahead") {
		t.Fatalf("skew: %v", err)
	}
	c.Observe(time.Second, nil)
	c.expectLead(t, 0)
	if c.Skew() != nil || c.Offset() != time.Second {
		t.Fatalf("skew %v at offset %v", c.Skew(), c.Offset())
	}
}

func TestClockThatStartedWrongRecovers(t *testing.T) {
	for _, wrong := range []time.Duration{time.Hour, -time.Hour} {
		c := newHandClock()
		c.Observe(wrong, nil)
		c.step(-wrong)
		c.Observe(0, nil)
		c.Observe(0, nil)
		c.expectLead(t, 0)
		if c.Skew() != nil {
			t.Error(c.Skew())
		}
	}
}

func TestClockAgreesWithTheStoreOrMostPeers(t *testing.T) {
	const far = time.Minute
	for _, c := range []struct {
		offset time.Duration
		peers  []time.Duration
		want   bool
	}{
		{5 * time.Second, nil, true},
		{-5*time.Second - 1, nil, false},
		{0, []time.Duration{far, far}, true},
		{far, []time.Duration{far + time.Second}, true},
		{far, []time.Duration{far, 0}, false},
		{far, []time.Duration{far, far, 0}, true},
		{far, []time.Duration{-far}, false},
	} {
		clock := newHandClock()
		if clock.Observe(c.offset, c.peers); (clock.Skew() == nil) != c.want {
			t.Errorf("offset %v beside %v: %v", c.offset, c.peers, clock.Skew())
		}
	}
}
