package admin

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

// MaxRows bounds each table of the page, and so the label values of each metric.
const MaxRows = 50

// Report is a snapshot of a node. It holds no secret and no coupon code.
type Report struct {
	Version, NodeID, Lane string
	Started               time.Time
	Horizon               time.Duration

	Store       Store
	Clock       Clock
	Connections Connections
	Issued      map[string]uint64 // by scheme
	Errors      map[string]uint64 // error replies, by prefix

	Keys       int        // sequences held in memory
	Sequences  []Sequence // least runway first
	Generators []Generator

	// Nodes and Coupons come from the store; each is nil if the store did not answer.
	Nodes   []Node
	Coupons *Coupons
}

// Store is the node's view of its store.
type Store struct {
	ID, Kind          string
	Up                bool
	LastError         string
	LastErrorAt       time.Time
	Failures, Rewinds uint64
}

// Clock is the state of the node's wall clock.
type Clock struct {
	Offset time.Duration // from the store's clock
	Behind time.Duration // against the latest time that was used or recorded
	Skew   string        // why snowflakes are refused, if they are
}

// Connections counts the Redis clients.
type Connections struct {
	Open, Limit                      int
	Accepted, Rejected, Dropped      int64
	Commands, ProtocolErrors, Panics int64
}

// Node is one member of the cluster.
type Node struct {
	ID, Address, Workers string
	Started, LastSeen    time.Time
	ClockOffset          time.Duration
}

// Sequence is one key held in memory.
type Sequence struct {
	Key, Mode        string
	Last, Mark, Held int64   // Last is negative if this node has issued none
	Strict           bool    // it reserves nothing, so it has no runway
	RunwaySeconds    float64 // +Inf while idle
}

// Generator is one snowflake generator.
type Generator struct {
	Name, Layout  string
	Workers       []int64
	InUse         bool // if not, it holds no worker and has no runway
	RunwaySeconds float64
	Ends          time.Time
}

// Coupons is the stock in the store.
type Coupons struct {
	Pools   []Pool
	Batches []Batch
	Jobs    map[string]int64 // batches that are queued, loading or failed
}

// Pool is one coupon pool.
type Pool struct {
	Name              string
	Available, Issued int64
	RefillBelow       int64  // zero without a refill rule
	Published         bool   // the rule fills a Redis, which holds the stock
	Suspended         string // why the rule has stopped, if it has
}

// Batch is one batch of codes.
type Batch struct {
	ID, Pool, State, Error string
	Count, Loaded, Issued  int64
}

func firstRows[T any](rows []T) []T { return rows[:min(len(rows), MaxRows)] }

// bounded returns the report with no table longer than MaxRows. Generators in use come first.
func (r Report) bounded() Report {
	r.Generators = slices.SortedStableFunc(slices.Values(r.Generators), func(a, b Generator) int {
		return cmp.Compare(oneIf(b.InUse), oneIf(a.InUse))
	})
	r.Sequences, r.Generators, r.Nodes = firstRows(r.Sequences), firstRows(r.Generators), firstRows(r.Nodes)
	if c := r.Coupons; c != nil {
		r.Coupons = &Coupons{Pools: firstRows(c.Pools), Batches: firstRows(c.Batches), Jobs: c.Jobs}
	}
	return r
}

// visible returns a name as text. Names are bytes, so one that would not show as
// it is gets quotes and escapes. Different names give different texts.
func visible(name string) string {
	plain := name != "" && name[0] != '"' && name == strings.TrimSpace(name) && utf8.ValidString(name) &&
		!strings.ContainsFunc(name, func(r rune) bool { return !strconv.IsPrint(r) })
	if plain {
		return name
	}
	return strconv.Quote(name)
}
