//go:build bench && linux

package bench

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"idmint/testenv"
)

const (
	pipelineDepth = 1000
	// Ten times the size may cost twice as much per unit (caches, deeper trees); quadratic work costs ten times.
	fairGrowth = 2
	// One hiccup can double a trial shorter than this, so it gets a second chance.
	noisyBelow = 200 * time.Millisecond
)

// probe is some work that is timed at a size n and at ten times that.
type probe struct {
	name, load string
	size       int
	unit       string
	withRedis  bool
	setup      []step
	prepare    func(x *trial) (units int, work func())
}

// step brings a trial's server into the state that a probe needs.
type step func(x *trial)

// trial is one size of a probe on a new server.
type trial struct {
	server
	rig   rig
	t     *testing.T
	ctx   context.Context
	n     int
	codes []string
	batch string
}

// unitCost is what a unit of a trial took, in nanoseconds. The CPU is zero if no one process did the work.
type unitCost struct {
	elapsed, cpu float64
	total        time.Duration
}

// over returns the growth in time or in CPU, whichever is more.
func (c unitCost) over(small unitCost) float64 {
	if small.cpu == 0 {
		return c.elapsed / small.elapsed
	}
	return max(c.elapsed/small.elapsed, c.cpu/small.cpu)
}

// TestWide fails on an error reply. Unfair growth is only reported.
func TestWide(t *testing.T) {
	results := table{name: "wide", header: []string{
		"Row", "Load", "n", "Unit", "Time at n", "At 10n", "Growth", "CPU at 10n", "Redis's time at 10n", "Redis's CPU",
	}}
	if *wideMySQL && *writeDocs {
		t.Fatal("the page shows the embedded store; leave out -mysql or -write")
	}
	base := newRig(t)
	var order []string
	for _, p := range probes() {
		order = append(order, p.name)
		base.run(t, p.name, func(r rig) { results.add(r.t, p.name, p.measure(r)...) })
	}
	results.publish(t, order)
}

func (p probe) measure(r rig) []string {
	n := max(int(float64(p.size)**wideScale), 1)
	small, big := p.onIdmint(r, n), p.onIdmint(r, 10*n)
	if big.over(small) > fairGrowth && big.total < noisyBelow {
		small, big = p.onIdmint(r, n), p.onIdmint(r, 10*n)
	}
	growth, cpu, peerTime, peerCPU := times(big.over(small)), "-", "-", "-"
	if big.over(small) > fairGrowth {
		growth = "**" + growth + "**"
	}
	if big.cpu > 0 {
		cpu = duration(big.cpu)
	}
	if p.withRedis {
		peer := p.run(&trial{server: r.redis("debian"), rig: r, n: 10 * n})
		peerTime, peerCPU = duration(peer.elapsed), duration(peer.cpu)
	}
	return []string{
		p.load, grouped(n), p.unit, duration(small.elapsed), duration(big.elapsed), growth, cpu, peerTime, peerCPU,
	}
}

func (p probe) onIdmint(r rig, n int) unitCost {
	x := &trial{rig: r, n: n}
	if *wideMySQL {
		x.server = r.onNewDatabase()
	} else {
		x.server = r.embedded()
	}
	defer x.node.Kill()
	return p.run(x)
}

func (p probe) run(x *trial) unitCost {
	x.t = x.rig.t
	ctx, cancel := context.WithTimeout(x.t.Context(), *wideLimit)
	defer cancel()
	x.ctx = ctx
	x.call("PING")
	for _, step := range p.setup {
		step(x)
	}
	units, work := p.prepare(x)
	var cost usage
	timed := func() { cost = meter(x.t, x.pids, work) }
	if x.node != nil && x.pids != nil {
		profiled(x.t, x.pids[0], timed)
	} else {
		timed()
	}
	return unitCost{float64(cost.elapsed) / float64(units), float64(cost.serverCPU) / float64(units), cost.elapsed}
}

func (x *trial) call(words ...string) *redis.Cmd { return x.do(x.ctx, x.t, words...) }

// expand makes count copies of commands that are separated by semicolons. In the i-th copy {i} is i
// and {code} is the i-th code. {n} is the size, {batch} the batch, and {codes} and {keys} are n words.
func (x *trial) expand(template string, count int) (calls []call) {
	for i := range count {
		for command := range strings.SplitSeq(template, ";") {
			var words call
			for word := range strings.FieldsSeq(command) {
				words = append(words, x.expandWord(word, i)...)
			}
			calls = append(calls, words)
		}
	}
	return calls
}

func (x *trial) expandWord(word string, i int) []string {
	switch word {
	case "{n}":
		return call{strconv.Itoa(x.n)}
	case "{batch}":
		return call{x.batch}
	case "{code}":
		return call{x.codes[i%len(x.codes)]}
	case "{codes}":
		return x.codes
	case "{keys}":
		return slices.Concat(x.expand("id:{i}", x.n)...)
	default:
		return call{strings.ReplaceAll(word, "{i}", strconv.Itoa(i))}
	}
}

// pipeline sends calls on one connection. A nil reply fails it, since it means that no work was done.
func (x *trial) pipeline(calls []call) {
	for chunk := range slices.Chunk(calls, pipelineDepth) {
		pipe := x.client.Pipeline()
		for _, words := range chunk {
			words.send(x.ctx, pipe)
		}
		if _, err := pipe.Exec(x.ctx); errors.Is(err, redis.Nil) {
			x.t.Fatalf("%s answered nil", x.name)
		} else if err != nil {
			x.t.Fatalf("%s, n = %d: %v", x.name, x.n, err)
		}
	}
}

// sending makes a probe that pipelines copies of a template, and says how many of them and of units.
func sending(name string, size int, template, unit string, counts func(n int) (copies, units int), setup []step) probe {
	return probe{name: name, load: "`" + template + "`", size: size, unit: unit, setup: setup, prepare: func(x *trial) (int, func()) {
		copies, units := counts(x.n)
		calls := x.expand(template, copies)
		return units, func() { x.pipeline(calls) }
	}}
}

// many pipelines n copies of a template.
func many(name string, size int, template string, setup ...step) probe {
	return sending(name, size, template, "each of n", func(n int) (int, int) { return n, n }, setup)
}

// large sends one command that does n units of work.
func large(name string, size int, template, unit string, setup ...step) probe {
	return sending(name, size, template, unit, func(n int) (int, int) { return 1, n }, setup)
}

// amid pipelines a hundred copies of a template whose cost should not depend on the n things in the store.
func amid(name string, size int, template, things string, setup ...step) probe {
	return sending(name, size, template, "each, amid n "+things, func(int) (int, int) { return 100, 100 }, setup)
}

func (p probe) alsoRedis() probe {
	p.withRedis = true
	return p
}

// TestEveryCommandIsTimed keeps the probes in step with the command table.
func TestEveryCommandIsTimed(t *testing.T) {
	var loads strings.Builder
	for _, p := range probes() {
		fmt.Fprintln(&loads, p.load)
	}
	timed := strings.FieldsFunc(loads.String(), func(r rune) bool { return strings.ContainsRune("`;, \n", r) })
	docs, err := testenv.StartNode(t).Client().Do(t.Context(), "COMMAND", "DOCS").Result()
	check(t, err)
	for name := range docs.(map[any]any) {
		if !slices.Contains(timed, strings.ToUpper(name.(string))) {
			t.Errorf("no row of TestWide times %s", name)
		}
	}
}
