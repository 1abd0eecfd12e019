package snowflake

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"
	"pgregory.net/rapid"

	"idmint/backends"
	"idmint/backends/node"
	"idmint/backends/store"
	"idmint/testenv"
)

const (
	testHorizon = 10 * time.Minute
	tenYears    = 10 * 365 * 24 * time.Hour
)

func TestMain(m *testing.M) {
	code := testenv.Main(m)
	if err := goleak.Find(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		code = 1
	}
	os.Exit(code)
}

// faultyStore is a real store that can be away, or commit and lose the answer.
type faultyStore struct {
	*store.Store
	away, losingAnswers atomic.Bool
}

var errInjected = backends.Unavailable(errors.New("injected fault"))

func (s *faultyStore) Edit(ctx context.Context, edit backends.Edit) error {
	if s.away.Load() {
		return errInjected
	}
	if err := s.Store.Edit(ctx, edit); err != nil || !s.losingAnswers.Load() {
		return err
	}
	return errInjected
}

func (s *faultyStore) List(ctx context.Context, prefix backends.MarkID) ([]backends.Mark, error) {
	if s.away.Load() {
		return nil, errInjected
	}
	return s.Store.List(ctx, prefix)
}

// machine has a wall clock and a monotonic one. They run in real time, or stand still, and can be moved.
type machine struct {
	start            time.Time
	running          bool
	skipped, stepped atomic.Int64
}

func stoppedMachine() *machine { return &machine{start: time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)} }
func runningMachine() *machine { return &machine{start: time.Now(), running: true} }

func (m *machine) pass(d time.Duration) { m.skipped.Add(int64(d)) }
func (m *machine) step(d time.Duration) { m.stepped.Add(int64(d)) }

func (m *machine) monotonic() time.Duration {
	if m.running {
		return time.Since(m.start) + time.Duration(m.skipped.Load())
	}
	return time.Duration(m.skipped.Load())
}

func (m *machine) wall() time.Time {
	return m.start.Round(0).Add(m.monotonic() + time.Duration(m.stepped.Load()))
}

// process is one run of a node. Dropping it without stop is a crash.
type process struct {
	*Generators
	t      rapid.TB
	store  *faultyStore
	clock  *node.Clock
	logs   *observer.ObservedLogs
	keeper keeper
}

func start(t rapid.TB, s *store.Store, m *machine, changes ...func(*Options)) *process {
	t.Helper()
	p := launch(t, s, m, changes...)
	if s.Shared() {
		p.clock.Observe(0, nil)
	}
	return p
}

// launch is start without the first comparison of clocks.
func launch(t rapid.TB, s *store.Store, m *machine, changes ...func(*Options)) *process {
	t.Helper()
	core, logs := observer.New(zap.InfoLevel)
	p := &process{t: t, store: &faultyStore{Store: s}, clock: node.NewClock(m.wall, m.monotonic, zap.New(core)), logs: logs}
	options := Options{Store: p.store, Clock: p.clock, Log: zap.New(core), Lane: backends.Lane{Count: 1, Block: 1}, Horizon: testHorizon}
	for _, change := range changes {
		change(&options)
	}
	var err error
	if p.Generators, err = New(options); err != nil {
		t.Fatal(err)
	}
	p.keeper = newKeeper(p.Generators)
	return p
}

func workers(first, last int64) func(*Options) {
	return func(o *Options) { o.Workers = &backends.Range{First: first, Last: last} }
}

// keep does one round of the background work.
func (p *process) keep() { p.keeper.round(context.Background()) }

// runKeeper does it in the background until the test ends.
func (p *process) runKeeper(t *testing.T) {
	var running sync.WaitGroup
	running.Go(func() { p.Run(t.Context()) })
	t.Cleanup(running.Wait)
}

func (p *process) stop() {
	p.t.Helper()
	if err := p.Close(context.Background()); err != nil {
		p.t.Fatal(err)
	}
}

func (p *process) create(name string, spec Spec) *Generator {
	p.t.Helper()
	if err := p.Create(context.Background(), name, spec); err != nil {
		p.t.Fatal(err)
	}
	g, err := p.Find(context.Background(), []byte(name))
	if err != nil {
		p.t.Fatal(err)
	}
	return g
}

// next draws one ID of the default generator and takes it apart.
func (p *process) next() Parts {
	p.t.Helper()
	return decode(p.t, p.Default(), draw(p.t, p.Default(), 1)[0])
}

func (p *process) expectLog(text string) {
	p.t.Helper()
	if n := p.logs.FilterMessageSnippet(text).Len(); n != 1 {
		p.t.Errorf("%q was logged %d times, want once", text, n)
	}
}

func tryDraw(g *Generator, count int64) (ids []int64, err error) {
	runs, err := g.Draw(context.Background(), nil, count)
	for _, run := range runs {
		for i := range run.Count {
			ids = append(ids, run.First+i*run.Step)
		}
	}
	return ids, err
}

func draw(t rapid.TB, g *Generator, count int64) []int64 {
	t.Helper()
	ids, err := tryDraw(g, count)
	if err != nil || int64(len(ids)) != count {
		t.Fatalf("drew %d of %d: %v", len(ids), count, err)
	}
	return ids
}

func decode(t rapid.TB, g *Generator, id int64) Parts {
	t.Helper()
	parts, err := g.definition.Decode(id)
	if err != nil {
		t.Fatal(err)
	}
	return parts
}

func marksUnder(t rapid.TB, s *store.Store, prefix backends.MarkID) []backends.Mark {
	t.Helper()
	marks, err := s.List(context.Background(), prefix)
	if err != nil {
		t.Fatal(err)
	}
	return marks
}

func expectError(t rapid.TB, err error, kind backends.Kind, text string) {
	t.Helper()
	if err == nil || backends.KindOf(err) != kind || !strings.Contains(err.Error(), text) {
		t.Fatalf("got %v, want %s with %q", err, kind, text)
	}
}

func expectRefusal(t rapid.TB, g *Generator, kind backends.Kind, text string) {
	t.Helper()
	_, err := tryDraw(g, 1)
	expectError(t, err, kind, text)
}

func expectRising(t rapid.TB, ids []int64) {
	t.Helper()
	for i := 1; i < len(ids); i++ {
		if ids[i] <= ids[i-1] {
			t.Fatalf("%d came after %d", ids[i], ids[i-1])
		}
	}
}

func expectDistinct(t rapid.TB, ids []int64) {
	t.Helper()
	expectRising(t, slices.Sorted(slices.Values(ids)))
}
