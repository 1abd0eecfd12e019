// Package history records what clients were given, and checks it afterwards.
//
// Numbers are kept as runs of consecutive values, so a hundred million of them
// take a few megabytes and are checked by one sort.
package history

import (
	"fmt"
	"sync"
	"time"

	"idmint/backends"
)

// Promise is what a series guarantees. Each includes the ones before it.
type Promise int

// The promises, from the weakest.
const (
	Unique Promise = iota // nothing is given twice
	Rising                // a node's numbers rise in real-time order
	Strict                // the numbers of all nodes do, from 1, and only a failed draw leaves a gap
)

// Draw is one request, or one pipeline, as its client saw it.
type Draw struct {
	Node         string
	Call, Return time.Time
	Numbers      []int64  // in the order of the replies
	Texts        []string // IDs and codes that are not numbers
	Failed       int64    // how many were asked for and got an error or no reply
}

// span is what the checks keep of a draw. Its times count from the start of the series.
type span struct {
	node         string
	call, finish time.Duration
	first, last  int64
}

func (s span) String() string {
	return fmt.Sprintf("%s (called at %v, answered at %v)", s.node, s.call, s.finish)
}

type run struct {
	backends.Range
	span int
}

type failure struct {
	call  time.Duration
	count int64
}

// Series is everything drawn from one sequence, generator or pool. It is safe for concurrent use.
type Series struct {
	name    string
	promise Promise
	start   time.Time

	mu       sync.Mutex
	spans    []span
	runs     []run
	texts    map[string]string // to the node that gave it
	failures []failure
	given    int64
	failed   int64
	broken   error // the first violation that showed while recording
}

// New returns an empty series.
func New(name string, promise Promise) *Series {
	return &Series{name: name, promise: promise, start: time.Now(), texts: map[string]string{}}
}

// Record adds a draw. It keeps neither of the draw's slices.
func (s *Series) Record(d Draw) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.given += int64(len(d.Numbers) + len(d.Texts))
	if d.Failed > 0 {
		s.failed += d.Failed
		s.failures = append(s.failures, failure{d.Call.Sub(s.start), d.Failed})
	}
	for _, text := range d.Texts {
		if earlier, seen := s.texts[text]; seen {
			s.violate(fmt.Errorf("%w: %q came from %s and from %s", ErrDuplicate, text, earlier, d.Node))
		}
		s.texts[text] = d.Node
	}
	if len(d.Numbers) > 0 {
		s.recordNumbers(d)
	}
}

func (s *Series) recordNumbers(d Draw) {
	drawn := span{d.Node, d.Call.Sub(s.start), d.Return.Sub(s.start), d.Numbers[0], d.Numbers[len(d.Numbers)-1]}
	for i, n := range d.Numbers {
		if i > 0 && n == d.Numbers[i-1]+1 {
			s.runs[len(s.runs)-1].Last = n
			continue
		}
		if i > 0 && n < d.Numbers[i-1] && s.promise >= Rising {
			s.violate(fmt.Errorf("%w: %d followed %d in one draw from %v", ErrOrder, n, d.Numbers[i-1], drawn))
		}
		s.runs = append(s.runs, run{backends.Range{First: n, Last: n}, len(s.spans)})
	}
	s.spans = append(s.spans, drawn)
}

func (s *Series) violate(err error) {
	if s.broken == nil {
		s.broken = err
	}
}

// Totals returns how many IDs were given, and how many were asked for in vain.
func (s *Series) Totals() (given, failed int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.given, s.failed
}
