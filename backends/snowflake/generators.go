// Package snowflake issues 64-bit IDs made of a time, a worker ID and a sequence number.
//
// A worker ID has a ceiling in the store. A node moves the ceiling forward and
// then owns the ticks between the old ceiling and the new, whatever any clock says.
package snowflake

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"idmint/backends"
)

// DefaultName is the generator that always exists. It has the twitter layout.
const DefaultName = "default"

var errUnknown = errors.New("no such generator")

// Store keeps the definitions and the ceilings.
type Store interface {
	Edit(ctx context.Context, edit backends.Edit) error
	Read(ctx context.Context, ids ...backends.MarkID) ([]backends.Mark, error)
	List(ctx context.Context, prefix backends.MarkID) ([]backends.Mark, error)
	Shared() bool
}

// Clock is the node's time. Now never steps back.
type Clock interface {
	Now() time.Time
	Wall() time.Time
	Uptime() time.Duration
	Compared() bool
	Skew() error
}

// Options are what a node's generators need.
type Options struct {
	Store   Store
	Clock   Clock
	Log     *zap.Logger
	Lane    backends.Lane
	Horizon time.Duration
	Workers *backends.Range     // of the default generator; nil means all
	Random  func(n int64) int64 // from 0 to n-1; nil means the system's
}

// environment is what the generators of a node share.
type environment struct {
	Options
	wake       chan struct{}
	recordedMS atomic.Int64 // the latest time at which a ceiling is known to have been written
}

func (e *environment) span() time.Duration { return span(e.Clock.Uptime(), e.Horizon) }

// Generators are the generators of one node.
type Generators struct {
	environment
	standard *Generator

	mu     sync.RWMutex
	byName map[string]*Generator
	closed bool
}

// New checks the options. It does not touch the store.
func New(options Options) (*Generators, error) {
	d, err := Spec{Workers: options.Workers}.define()
	if err == nil && options.Workers != nil {
		err = d.checkLane(options.Lane)
	}
	if err != nil {
		return nil, err
	}
	if options.Random == nil {
		options.Random = rand.Int64N
	}
	s := &Generators{environment: environment{Options: options, wake: make(chan struct{}, 1)}}
	s.standard = newGenerator(&s.environment, DefaultName, d)
	s.standard.wanted = 1 // ahead of the first draw, which may come during an outage
	s.byName = map[string]*Generator{DefaultName: s.standard}
	return s, nil
}

// Create stores a generator. Creating the same one again changes nothing.
func (s *Generators) Create(ctx context.Context, name string, spec Spec) error {
	d, err := spec.define()
	if err != nil {
		return err
	}
	for _, err := range []error{checkName(name), d.checkTime(s.Clock.Now()), d.checkLane(s.Lane)} {
		if err != nil {
			return err
		}
	}
	if name == DefaultName {
		builtIn, _ := Spec{}.define()
		return checkSame(name, builtIn, d)
	}
	if err := s.save(ctx, name, d); err != nil {
		return err
	}
	s.remember(name, d)
	return nil
}

func (s *Generators) save(ctx context.Context, name string, d Definition) error {
	text, err := json.Marshal(d)
	if err != nil {
		return err
	}
	return s.Store.Edit(ctx, backends.Edit{IDs: []backends.MarkID{backends.GeneratorMarks.With(name)}, Apply: func(marks []backends.Mark) error {
		if marks[0].Exists() {
			stored, err := parseDefinition(marks[0])
			if err != nil {
				return err
			}
			return checkSame(name, stored, d)
		}
		marks[0].Definition = string(text)
		marks[0].Save(backends.MirrorBeforeUse)
		return nil
	}})
}

func checkSame(name string, existing, asked Definition) error {
	if existing != asked {
		return fmt.Errorf("generator %q exists with another definition, and a change could repeat IDs: "+
			"SNOWFLAKE.INFO shows it; choose another name", name)
	}
	return nil
}

func parseDefinition(mark backends.Mark) (d Definition, err error) {
	if err = json.Unmarshal([]byte(mark.Definition), &d); err == nil {
		err = d.check()
	}
	if err != nil {
		return Definition{}, fmt.Errorf("the stored definition of %q is damaged: %w", mark.ID, err)
	}
	return d, nil
}

// Default returns the generator that always exists.
func (s *Generators) Default() *Generator { return s.standard }

// Find returns a generator. Only the first call for a name reads the store.
func (s *Generators) Find(ctx context.Context, name []byte) (*Generator, error) {
	s.mu.RLock()
	g := s.byName[string(name)]
	s.mu.RUnlock()
	if g != nil {
		return g, nil
	}
	return s.fetch(ctx, string(name))
}

func (s *Generators) fetch(ctx context.Context, name string) (*Generator, error) {
	if err := checkName(name); err != nil {
		return nil, err
	}
	marks, err := s.Store.Read(ctx, backends.GeneratorMarks.With(name))
	if err != nil {
		return nil, err
	}
	if !marks[0].Exists() {
		return nil, fmt.Errorf("%w as %q: make it with SNOWFLAKE.CREATE", errUnknown, name)
	}
	d, err := parseDefinition(marks[0])
	if err != nil {
		return nil, err
	}
	return s.remember(name, d), nil
}

func (s *Generators) remember(name string, d Definition) *Generator {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byName[name] == nil {
		g := newGenerator(&s.environment, name, d)
		g.closed = s.closed
		s.byName[name] = g
	}
	return s.byName[name]
}

// Layout returns the layout of a generator or, if there is none of that name, of a preset.
func (s *Generators) Layout(ctx context.Context, name []byte) (Layout, error) {
	g, err := s.Find(ctx, name)
	if err == nil {
		return g.definition.Layout, nil
	}
	if !errors.Is(err, errUnknown) {
		return Layout{}, err
	}
	if preset, known := presets[strings.ToLower(string(name))]; known {
		return preset, nil
	}
	return Layout{}, fmt.Errorf("%w or preset as %q: the presets are %s", errUnknown, name, presetNames)
}

// all returns the generators that the node knows, by name.
func (s *Generators) all() []*Generator {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return slices.SortedFunc(maps.Values(s.byName), func(a, b *Generator) int { return strings.Compare(a.name, b.name) })
}
