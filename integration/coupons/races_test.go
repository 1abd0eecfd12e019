package coupons_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/errgroup"

	"idmint/testenv"
)

// crowd gives each of count clients a connection of its own to every node.
func crowd(t *testing.T, nodes []user, count int, client func(number int, nodes []user) error) {
	t.Helper()
	var group errgroup.Group
	start := make(chan struct{})
	for number := range count {
		own := make([]user, len(nodes))
		for i, node := range nodes {
			options := node.client.Options()
			own[i] = user{t, redis.NewClient(&redis.Options{Addr: options.Addr, MaxRetries: -1, ReadTimeout: options.ReadTimeout})}
			defer own[i].client.Close()
			must(t, own[i].do("PING").Err())
		}
		group.Go(func() error {
			<-start
			return client(number, own)
		})
	}
	close(start)
	must(t, group.Wait())
}

// takeWithRetries sends a TAKE once, or twice at the same time, or again afterwards. All codes must agree.
func takeWithRetries(random *rand.Rand, nodes []user, owner string) (string, error) {
	replies := make(chan *redis.Cmd, 2)
	take := func(u user) { replies <- u.patiently("COUPON.TAKE sale", owner) }
	first, second, sent := nodes[random.IntN(len(nodes))], nodes[random.IntN(len(nodes))], 2
	switch random.IntN(8) {
	case 0:
		go take(first)
	case 1:
		take(first)
	default:
		sent = 1
	}
	take(second)
	code, err := (<-replies).Text()
	if sent == 2 {
		if again, _ := (<-replies).Text(); again != code {
			return "", errors.Join(fmt.Errorf("%s got %q and then %q", owner, code, again), err)
		}
	}
	return code, err
}

func TestEachOwnerTakesExactlyOneCode(t *testing.T) {
	const clients, stock = 200, 100_000
	nodes := cluster(t, 3)
	nodes[0].generate("sale", stock)
	taken := make([][]string, clients)
	crowd(t, nodes, clients, func(client int, nodes []user) error {
		random := rand.New(rand.NewPCG(1, uint64(client)))
		for {
			code, err := takeWithRetries(random, nodes, fmt.Sprint(client, "/", len(taken[client])))
			if errors.Is(err, redis.Nil) {
				return nil
			} else if err != nil {
				return err
			}
			taken[client] = append(taken[client], code)
		}
	})
	expectDistinct(t, slices.Concat(taken...), stock)
	for client, codes := range taken {
		for n := 0; n < len(codes); n += 50 {
			nodes[client%3].expect("["+codes[n]+"]", "COUPON.OWNED sale", fmt.Sprint(client, "/", n))
		}
	}
	for _, u := range nodes {
		u.expectFields(fmt.Sprint("available=0 issued=", stock), "COUPON.POOL sale")
	}
}

func TestOneOfFiftySimultaneousAttemptsWins(t *testing.T) {
	t.Parallel()
	nodes := cluster(t, 2)
	nodes[0].generate("p 6")
	for round, code := range nodes[0].drain("p") {
		command, field := "COUPON.REDEEM", "ref"
		if round == 0 {
			command, field = "COUPON.CLAIM", "owner"
		}
		var wins, winner atomic.Int64
		crowd(t, nodes, 50, func(client int, nodes []user) error {
			won, err := nodes[client%2].patiently(command, code, client).Int64()
			if wins.Add(won); won == 1 {
				winner.Store(int64(client))
			}
			return err
		})
		if wins.Load() != 1 {
			t.Errorf("%s was won %d times", command, wins.Load())
		}
		nodes[1].expectFields(fmt.Sprint(field, "=", winner.Load()), "COUPON.CHECK", code)
	}
}

func TestOverlappingLoadsShareNoCode(t *testing.T) {
	t.Parallel()
	const space, generated = 10_000, 2500
	nodes := cluster(t, 3)
	var typed []any
	for n := 0; n < space; n += 3 {
		typed = append(typed, fmt.Sprintf("x-%04d", n))
	}
	importer := testenv.Command(t, "coupons", "import", "p3", "-", "--server", "redis://"+nodes[0].client.Options().Addr)
	importer.Stdin = strings.NewReader(strings.ReplaceAll(fmt.Sprintln(typed...), " ", "\n"))
	importing := testenv.Start(t, importer)
	crowd(t, nodes, 3, func(client int, nodes []user) error {
		if client < 2 {
			return nodes[client].patiently("COUPON.GENERATE", fmt.Sprint("p", client), generated, "NAME", "n", "PATTERN", "X####", "ALPHABET", "digits", "DENSE").Err()
		}
		for some := range slices.Chunk(typed, 500) {
			testenv.Eventually(t, "SADD succeeds", func() bool { return nodes[client].do("SADD p2", some...).Err() == nil })
		}
		return nil
	})
	if importing.Wait(t) != 0 {
		t.Fatal(importing.Log())
	}
	var all []string
	for i, pool := range []string{"p0", "p1", "p2", "p3"} {
		if i < 2 {
			nodes[0].settled(nodes[0].list("COUPON.BATCHES", pool)[0])
			nodes[0].expect(fmt.Sprint(generated), "SCARD", pool)
		}
		for _, code := range nodes[i%3].drain(pool) {
			all = append(all, strings.Replace(code, "x-", "X", 1))
		}
	}
	expectDistinct(t, all, len(all))
	slices.Sort(all)
	for _, code := range typed {
		if _, served := slices.BinarySearch(all, strings.Replace(code.(string), "x-", "X", 1)); !served {
			t.Fatalf("%s was added, but came out of no pool", code)
		}
	}
}

// disorder measures a serving order against chance, in standard deviations: how the
// codes' ranks correlate with their positions, and with the ranks some places later.
func disorder(codes []string) map[string]float64 {
	sorted, n := slices.Sorted(slices.Values(codes)), float64(len(codes))
	standard := func(rank int) float64 { return (float64(rank) - (n-1)/2) / (n / math.Sqrt(12)) }
	ranks := make([]float64, len(codes))
	for i, code := range codes {
		rank, _ := slices.BinarySearch(sorted, code)
		ranks[i] = standard(rank)
	}
	scores := map[string]float64{}
	for i, rank := range ranks {
		scores["trend"] += rank * standard(i) / math.Sqrt(n)
		for _, lag := range []int{1, 2, 10, 1000} {
			scores[fmt.Sprint("lag ", lag)] += rank * ranks[(i+lag)%len(ranks)] / math.Sqrt(n)
		}
	}
	return scores
}

func looksRandom(codes []string) bool {
	for _, score := range disorder(codes) {
		if math.Abs(score) > 6 { // by chance, twice in a billion
			return false
		}
	}
	return true
}

func TestServingOrderSaysNothingAboutTheCodes(t *testing.T) {
	eachStore(t, func(t *testing.T, u user) {
		const count = 20_000
		u.generate("generated", count)
		u.generate("dense", count, "PATTERN", "D###", "DENSE")
		u.expect(fmt.Sprint(count), "SADD added", numbered("S", count)...)
		id := u.text("COUPON.IMPORT BEGIN imported")
		for some := range slices.Chunk(numbered("I", count), count/4) {
			u.expect(fmt.Sprint(len(some)), "COUPON.IMPORT ADD "+id, some...)
		}
		u.settled(u.fields("COUPON.IMPORT COMMIT", id)["id"])

		for _, pool := range []string{"generated", "dense", "added", "imported"} {
			codes := u.drain(pool)
			expectDistinct(t, codes, count)
			if !looksRandom(codes) {
				t.Errorf("pool %s: %v", pool, disorder(codes))
			}
			for run := range slices.Chunk(codes, 10) {
				slices.Sort(run)
			}
			if looksRandom(codes) {
				t.Error("the test does not notice sorted runs")
			}
		}
	})
}
