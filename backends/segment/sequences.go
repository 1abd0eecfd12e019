// Package segment serves counters: from ranges leased ahead of demand, or strictly, one commit per draw.
//
//  1. A number is served only from a range that the store confirmed to this process.
//  2. A node serves its ranges in rising order, and each number of them once.
//  3. Only an unserved tail goes back, and only while the mark still has this node's token.
package segment

import (
	"context"
	"sync"
	"time"

	"go.uber.org/zap"

	"idmint/backends"
)

// Store is what sequences need of the store.
type Store interface {
	EditAll(ctx context.Context, edits []backends.Edit) []error
	Read(ctx context.Context, ids ...backends.MarkID) ([]backends.Mark, error)
	Shared() bool
}

// Cluster is what sequences need to know of the other nodes.
type Cluster interface {
	// AwaitObeyed returns once every node in touch has called Redefine with that revision.
	AwaitObeyed(ctx context.Context, revision int64) error
	Alone() bool
}

// Options configure Sequences.
type Options struct {
	Store      Store
	Cluster    Cluster
	Lane       backends.Lane
	Horizon    time.Duration
	MaxKeys    int
	AutoCreate bool
	// Defaults returns the step (0 for the usual one) and the mode that a new key starts with.
	Defaults func(key string) (step int64, strict bool)
	// Wall dates formatted sequences. Uptime measures demand and age.
	Wall   func() time.Time
	Uptime func() time.Duration
	Log    *zap.Logger
}

// Sequences is all the counters of a node.
type Sequences struct {
	Options
	index       *index
	definitions definitionCache
	journal     journal
	refills     sync.WaitGroup

	evicting     sync.Mutex // also makes a count of the IDs issued exact
	evictedDrawn uint64
}

// New returns sequences that hold nothing yet.
func New(options Options) *Sequences {
	return &Sequences{Options: options, index: newIndex(options.MaxKeys)}
}

func (s *Sequences) edit(ctx context.Context, edit backends.Edit) error {
	return s.Store.EditAll(ctx, []backends.Edit{edit})[0]
}

// Redefine makes the node obey keys that were changed on any node.
func (s *Sequences) Redefine(changed []backends.Mark) {
	for i := range changed {
		key, isKey := changed[i].ID.Under(backends.KeyMarks)
		q := s.index.find([]byte(key))
		if !isKey || q == nil {
			continue
		}
		def, err := s.definitionOf(&changed[i])
		if err != nil {
			s.Log.Error("cannot read a changed sequence", zap.String("key", key), zap.Error(err))
			continue
		}
		q.mu.Lock()
		q.adopt(stateOf(&changed[i], def), s.Lane)
		q.mu.Unlock()
	}
}
