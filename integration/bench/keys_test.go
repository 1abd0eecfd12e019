//go:build bench && linux

package bench

import (
	"testing"
	"time"
)

const (
	manyKeys   = 1_000_000
	keysMemory = 1 << 30
	keysStop   = 20 * time.Second
)

// TestManyKeys gives each row a new store and every core. It fails if a clean stop skips a number.
func TestManyKeys(t *testing.T) {
	results := table{name: "keys", header: []string{"Row", "Keys", "Created in", "Status page", "Metrics", "Peak memory", "Clean stop", "Target", "Met"}}
	results.fill(t, []unpinnedRow{
		{"keys-embedded", func(t *testing.T) []string { return holdKeys(t, startNode(t)) }},
		{"keys-mysql", func(t *testing.T) []string { return holdKeys(t, nodeOnNewMySQL(t)) }},
	})
}

func holdKeys(t *testing.T, s server) []string {
	timed := func(work func()) time.Duration { return meter(t, nil, work).elapsed }
	created := timed(func() { s.createKeys(t, manyKeys) })
	page, metrics := timed(func() { s.fetch(t, "/") }), timed(func() { s.fetch(t, "/metrics") })
	memory := peakMemory(t, s.pids...)
	stop := timed(func() { s.node.Stop(t) })
	s.node.Restart(t)
	client := s.node.Client()
	for i := 0; i < manyKeys; i += 997 {
		if next, err := client.Incr(t.Context(), numbered("id", i)).Result(); next != 2 {
			t.Fatalf("key %d went on at %d after a clean stop: %v", i, next, err)
		}
	}
	return []string{
		grouped(manyKeys), duration(float64(created)), duration(float64(page)), duration(float64(metrics)), mebibytes(memory),
		duration(float64(stop)), "under 1 GiB, and a stop under 20 s", yesOrNo(memory < keysMemory && stop < keysStop),
	}
}
