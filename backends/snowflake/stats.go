package snowflake

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// maxSummaryBytes bounds the text that each heartbeat carries.
const maxSummaryBytes = 255

// Info is a generator's state on this node.
type Info struct {
	Name string
	Definition
	Workers []int64       // held now, rising
	InUse   bool          // whether the node tries to hold a worker; if not, Runway says nothing
	Runway  time.Duration // how long it could go on without the store
	Issued  uint64
}

// Stats is the state of a node's generators.
type Stats struct {
	Issued      uint64
	ClockBehind time.Duration // of the wall clock, against the node's time and the times in the store
	Generators  []Info        // by name
}

// Info does no I/O.
func (g *Generator) Info() Info {
	g.mu.Lock()
	defer g.mu.Unlock()
	info := Info{Name: g.name, Definition: g.definition, InUse: g.wanted > 0, Issued: g.issued.Load()}
	for _, w := range g.dial.workers {
		info.Workers = append(info.Workers, w.id)
	}
	if len(info.Workers) > 0 {
		info.Runway = max(0, g.definition.startOf(g.dial.reach()).Sub(g.Clock.Now()))
	}
	return info
}

// Stats does no I/O.
func (s *Generators) Stats() Stats {
	stats := Stats{ClockBehind: s.clockBehind()}
	for _, g := range s.all() {
		info := g.Info()
		stats.Issued += info.Issued
		stats.Generators = append(stats.Generators, info)
	}
	return stats
}

// WorkerSummary names the workers held in at most 255 bytes, such as "default:0,3 orders:1".
func (s *Generators) WorkerSummary() string {
	const more = " ..."
	var summary string
	for _, info := range s.Stats().Generators {
		if len(info.Workers) == 0 {
			continue
		}
		ids := make([]string, len(info.Workers))
		for i, id := range info.Workers {
			ids[i] = strconv.FormatInt(id, 10)
		}
		entry := fmt.Sprintf(" %s:%s", info.Name, strings.Join(ids, ","))
		if len(summary)+len(entry)+len(more) > maxSummaryBytes {
			summary += more
			break
		}
		summary += entry
	}
	return strings.TrimPrefix(summary, " ")
}

func (e *environment) noteRecorded(ms int64) {
	for known := e.recordedMS.Load(); ms > known && !e.recordedMS.CompareAndSwap(known, ms); {
		known = e.recordedMS.Load()
	}
}

func (e *environment) clockBehind() time.Duration {
	latest := time.UnixMilli(max(e.Clock.Now().UnixMilli(), e.recordedMS.Load()))
	return max(0, latest.Sub(e.Clock.Wall()))
}
