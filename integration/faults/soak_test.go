package faults

import (
	"flag"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

var (
	soakTime = flag.Duration("soak", time.Minute, "how long TestSoak runs; it always injects each fault at least once")
	soakSeed = flag.Uint64("seed", 0, "the seed of TestSoak's schedule; 0 picks one")
)

// A soak of fullSoak must reach these totals.
const (
	fullSoak   = 20 * time.Minute
	fullIDs    = 100_000_000
	fullFaults = 200
)

// soak is three nodes on MySQL and one on the embedded store, all under load.
//
// Each round injects a fault or two, heals them and waits until every client is served again.
// So a rewind finds every node in touch, and never follows a crash at once: no more is promised.
type soak struct {
	*cluster
	embedded  member
	workloads []*workload
	dumps     [][]byte // the latest few
	deck      []fault
	random    *rand.Rand
	injected  map[string]int
	started   time.Time
}

func TestSoak(t *testing.T) {
	seed := *soakSeed
	if seed == 0 {
		seed = rand.Uint64()
	}
	t.Logf("repeat this schedule with: go test ./integration/faults -run TestSoak -timeout 0 -soak %v -seed %d", *soakTime, seed)
	s := startSoak(t, seed)

	for dealt := 0; !t.Failed() && (dealt < len(catalogue) || time.Since(s.started) < *soakTime); dealt++ {
		if dealt%len(catalogue) == 0 {
			s.shuffle()
		}
		s.round(s.deck[dealt%len(catalogue)])
	}

	var ids int64
	for _, w := range s.workloads {
		ids += w.verify()
	}
	faults := 0
	for _, name := range slices.Sorted(maps.Keys(s.injected)) {
		t.Logf("%4d x %s", s.injected[name], name)
		faults += s.injected[name]
	}
	t.Logf("seed %d: %d IDs and %d faults in %v", seed, ids, faults, time.Since(s.started).Round(time.Second))
	if *soakTime >= fullSoak && (ids < fullIDs || faults < fullFaults) {
		t.Errorf("a full soak needs %d IDs and %d faults", fullIDs, fullFaults)
	}
}

func startSoak(t *testing.T, seed uint64) *soak {
	// A short horizon and few worker IDs make leases frequent and contested.
	args := []string{"--horizon", "2s", "--workers", "0-7"}
	s := &soak{
		cluster: startCluster(t, 3, args...), embedded: startAlone(t, args...),
		random: rand.New(rand.NewPCG(seed, 0)), injected: map[string]int{}, deck: slices.Clone(catalogue),
	}
	for _, members := range [][]member{s.members, {s.embedded}} {
		s.workloads = append(s.workloads, startWorkload(t, members, *soakTime+5*time.Minute, 20*time.Millisecond))
	}
	s.dumps, s.started = [][]byte{s.dump()}, time.Now()
	return s
}

func (s *soak) shuffle() {
	s.random.Shuffle(len(s.deck), func(i, j int) { s.deck[i], s.deck[j] = s.deck[j], s.deck[i] })
}

// round injects main, and with it one fault on the embedded node and perhaps one on another member.
func (s *soak) round(main fault) {
	order := s.random.Perm(len(s.members))
	heals := []func(){s.inject(pick(s.random, embeddedFaults), s.embedded)}
	if !main.alone && s.random.IntN(2) == 0 {
		heals = append(heals, s.inject(pick(s.random, memberFaults), s.members[order[1]]))
	}
	heals = append(heals, s.inject(main, s.members[order[0]]))

	time.Sleep(s.between(100*time.Millisecond, 2500*time.Millisecond))
	for _, heal := range slices.Backward(heals) {
		heal()
	}
	for _, w := range s.workloads {
		w.AwaitService()
	}
	if s.random.IntN(4) == 0 {
		s.dumps = append(s.dumps[max(0, len(s.dumps)-2):], s.dump())
	}
}

func (s *soak) inject(f fault, victim member) (heal func()) {
	s.t.Logf("%7.1fs %s (%s)", time.Since(s.started).Seconds(), f.name, victim.Addr)
	s.injected[f.name]++
	return f.inject(s, victim)
}

func (s *soak) between(low, high time.Duration) time.Duration {
	return low + time.Duration(s.random.Int64N(int64(high-low)))
}

func pick[T any](random *rand.Rand, from []T) T { return from[random.IntN(len(from))] }
