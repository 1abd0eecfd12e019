package segment

import (
	"cmp"
	"context"
	"math"
	"slices"

	"idmint/backends"
)

// Reading is the answer to GET.
type Reading struct {
	Value int64
	Found bool
	Err   error // the key is there, but has no such value
}

// Peek returns the last ID that this node issued from a plain sequence, if it knows one.
func (s *Sequences) Peek(key []byte) (int64, bool) {
	q := s.index.find(key)
	if q == nil {
		return 0, false
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	if !q.leases() || !q.def.isPlain() || q.last < 0 {
		return 0, false
	}
	return max(q.lastID(s.Lane), q.def.floor("")), true
}

// Get returns for each key what Peek does, or else its stored mark. It creates nothing.
func (s *Sequences) Get(ctx context.Context, keys [][]byte) ([]Reading, error) {
	readings := make([]Reading, len(keys))
	var ids []backends.MarkID
	var asked []*Reading
	for i, key := range keys {
		if readings[i].Value, readings[i].Found = s.Peek(key); !readings[i].Found {
			ids, asked = append(ids, backends.KeyMarks.With(string(key))), append(asked, &readings[i])
		}
	}
	marks, err := s.Store.Read(ctx, ids...)
	for i := range marks {
		if !marks[i].Listed {
			continue
		}
		def, err := s.definitionOf(&marks[i])
		if err == nil && !def.isPlain() {
			err = errNotPlain
		}
		*asked[i] = Reading{marks[i].Value, err == nil, err}
	}
	return readings, err
}

// stored reads a listed key.
func (s *Sequences) stored(ctx context.Context, key string) (*definition, backends.Mark, error) {
	marks, err := s.Store.Read(ctx, backends.KeyMarks.With(key))
	if err != nil {
		return nil, backends.Mark{}, err
	}
	if !marks[0].Listed {
		return nil, marks[0], ErrNoSuchKey
	}
	def, err := s.definitionOf(&marks[0])
	return def, marks[0], err
}

// Decode returns the counter behind a scrambled ID.
func (s *Sequences) Decode(ctx context.Context, key, id string) (counter int64, err error) {
	_, def := s.inMemory(key)
	if def == nil {
		if def, _, err = s.stored(ctx, key); err != nil {
			return 0, err
		}
	}
	return def.decode(id)
}

// Info describes a sequence as this node sees it. Its numbers are counters, and its Spec has no Key.
type Info struct {
	Spec
	Key           string
	Mode          string // "segment" or "strict"
	Period        string
	Last          int64 // -1 if this node has issued none
	Mark          int64
	Floor         int64
	Limit         int64
	Held          int64
	RunwaySeconds float64 // how long Held lasts at the recent rate; +Inf when idle
}

// Info reads the mark from the store, or in an outage reports the last one that this node saw.
func (s *Sequences) Info(ctx context.Context, key string) (Info, error) {
	info, known := s.inMemory(key)
	def, mark, err := s.stored(ctx, key)
	period := s.periodNow(def)
	if period != "" {
		var marks []backends.Mark
		if marks, err = s.Store.Read(ctx, counter{key, period}.ids()...); err == nil {
			mark = marks[1]
		}
	}
	switch {
	case known != nil && backends.KindOf(err) == backends.KindTryAgain:
		return info, nil
	case err != nil:
		return Info{}, err
	case known == nil || info.Period != period:
		info = Info{Key: key, Last: -1, RunwaySeconds: math.Inf(1)}
	}
	info.define(def, period)
	info.Mark = max(mark.Value, info.Floor)
	return info, nil
}

func (s *Sequences) inMemory(key string) (Info, *definition) {
	q := s.index.find([]byte(key))
	if q == nil {
		return Info{}, nil
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.def == nil || q.dropped {
		return Info{}, nil
	}
	return s.describe(q), q.def
}

func (s *Sequences) describe(q *sequence) Info {
	info := Info{Key: q.key, Last: q.lastID(s.Lane), Held: q.held.within(window{-1, q.bounds.through})}
	info.Mark, info.RunwaySeconds = max(q.mark, info.Last), s.runway(q)
	info.define(q.def, q.form.periodName())
	return info
}

func (s *Sequences) runway(q *sequence) float64 {
	rate := q.demand.perSecond(s.Uptime(), s.Horizon)
	if rate == 0 {
		return math.Inf(1)
	}
	return float64(q.held.within(window{-1, q.bounds.through})) / rate
}

func (i *Info) define(def *definition, period string) {
	i.Spec, i.Period, i.Floor, i.Limit, i.Mode = def.Spec, period, def.floor(period), def.limit, "segment"
	if i.Spec.Key = ""; def.Strict {
		i.Mode = "strict"
	}
}

// Stats is a summary for metrics and the status page.
type Stats struct {
	Keys     int
	Issued   uint64
	Shortest []Info // the keys with the least runway; strict ones, which hold nothing by design, come last
}

// Count returns how many keys are in memory.
func (s *Sequences) Count() int { return int(s.index.count.Load()) }

// Stats describes at most limit keys, without asking the store.
func (s *Sequences) Stats(limit int) Stats {
	s.evicting.Lock()
	defer s.evicting.Unlock()
	stats := Stats{Keys: s.Count(), Issued: s.evictedDrawn}
	urgency := func(strict bool, runway float64) float64 {
		if strict {
			return math.Inf(1)
		}
		return min(runway, math.MaxFloat64)
	}
	byUrgency := func(info Info, other float64) int {
		return cmp.Compare(urgency(info.Strict, info.RunwaySeconds), other)
	}
	for _, q := range s.index.from(0) {
		q.mu.Lock()
		stats.Issued += uint64(q.demand.drawn) //nolint:gosec // a count
		if q.def != nil && !q.dropped {
			own := urgency(q.def.Strict, s.runway(q))
			if n := len(stats.Shortest); n < limit || n > 0 && byUrgency(stats.Shortest[n-1], own) > 0 {
				at, _ := slices.BinarySearchFunc(stats.Shortest, own, byUrgency)
				stats.Shortest = slices.Insert(stats.Shortest, at, s.describe(q))[:min(n+1, limit)]
			}
		}
		q.mu.Unlock()
	}
	return stats
}
