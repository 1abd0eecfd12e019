//go:build bench && linux

package bench

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
)

const (
	liveWithin    = 15 * time.Minute
	liveMemory    = 1.5 * (1 << 30)
	insertsTarget = 4
	// bystanderPause paces the INCRs and SPOPs that must be served during a load.
	bystanderPause = 20 * time.Millisecond
)

// TestCouponLoad gives each load a new store and every core. It fails on a wrong count or a repeated code.
func TestCouponLoad(t *testing.T) {
	results := table{name: "coupon-load", header: []string{
		"Row", "Codes", "Time", "Codes per second", "Peak memory", "INCR meanwhile", "SPOP meanwhile", "Target", "Met",
	}}
	results.fill(t, []unpinnedRow{{"live-mysql", liveOnMySQL}, {"live-embedded", liveEmbedded}, {"versus-inserts", versusInserts}})
}

func nodeOnNewMySQL(t *testing.T) server {
	return startNode(t, "--mysql", startMySQL(t).NewDatabase(t).DSN)
}

func liveOnMySQL(t *testing.T) []string {
	load := loadBatch(t, nodeOnNewMySQL(t), *liveCodes)
	allowed := time.Duration(float64(liveWithin) * float64(load.codes) / 50e6)
	return load.cells(fmt.Sprintf("under %s and 1.5 GiB, no error", duration(float64(allowed))), load.elapsed < allowed && load.memory < liveMemory)
}

func liveEmbedded(t *testing.T) []string {
	return loadBatch(t, startNode(t), *liveCodes).cells("no error", true)
}

func versusInserts(t *testing.T) []string {
	var load batchLoad
	var inserts usage
	ok := t.Run("idmint", func(t *testing.T) { load = loadBatch(t, nodeOnNewMySQL(t), *pairCodes) }) &&
		t.Run("inserts", func(t *testing.T) {
			mysql := startMySQL(t)
			peer, codes := newPlainSQL(t, mysql.NewDatabase(t).DSN, mysql.Pid(), couponTable), randomCodes(*pairCodes)
			inserts = meter(t, nil, func() { peer.insertCodes(codes) })
		})
	if !ok {
		t.FailNow()
	}
	ratio := inserts.elapsed.Seconds() / load.elapsed.Seconds()
	target := fmt.Sprintf("%dx multi-row inserts, which took %s: %s", insertsTarget, duration(float64(inserts.elapsed)), times(ratio))
	return load.cells(target, ratio >= insertsTarget)
}

type batchLoad struct {
	codes      int
	elapsed    time.Duration
	memory     float64
	incr, spop bystander
}

func loadBatch(t *testing.T, node server, codes int) batchLoad {
	// Several times what the bystander pops during a load that only just meets its target.
	node.stock(t.Context(), t, "other", 5000+min(codes/50, 200_000))
	load := batchLoad{codes: codes}
	var id string
	profiled(t, node.pids[0], func() {
		ctx, stop := context.WithCancel(t.Context())
		var bystanders sync.WaitGroup
		defer bystanders.Wait()
		defer stop()
		bystanders.Go(func() { load.incr.repeat(ctx, t, node.client, "INCR", "id") })
		bystanders.Go(func() { load.spop.repeat(ctx, t, node.client, "SPOP", "other") })
		load.elapsed = meter(t, nil, func() { id = node.generate(ctx, t, "pool", codes) }).elapsed
	})
	load.memory = peakMemory(t, node.pids...)
	t.Logf("live after %v in %s; reading every code back", load.elapsed, mebibytes(load.memory))
	verifyBatch(t, node, id, codes)
	return load
}

func verifyBatch(t *testing.T, node server, id string, codes int) {
	stock, err := node.do(t.Context(), t, "SCARD", "pool").Int()
	check(t, err)
	prints := make([]uint64, 0, codes)
	node.scanBatch(t.Context(), t, id, func(code string) {
		check(t, couponShape.judge(code, time.Time{}, time.Time{}))
		prints = append(prints, fingerprint("", strings.ToUpper(code)))
	})
	if repeats := duplicates(prints); stock != codes || len(prints) != codes || repeats > 0 {
		t.Fatalf("of %d codes, SCARD counts %d and COUPON.SCAN lists %d, of which %d are repeats", codes, stock, len(prints), repeats)
	}
}

func (l batchLoad) cells(target string, met bool) []string {
	return []string{
		grouped(l.codes), duration(float64(l.elapsed)), grouped(float64(l.codes) / l.elapsed.Seconds()), mebibytes(l.memory),
		l.incr.String(), l.spop.String(), target, yesOrNo(met && l.incr.errors+l.spop.errors == 0),
	}
}

// bystander is a client that goes about its business during a load.
type bystander struct {
	latencies []time.Duration
	errors    int
}

func (b *bystander) repeat(ctx context.Context, t *testing.T, client *redis.Client, command, key string) {
	pace := time.NewTicker(bystanderPause)
	defer pace.Stop()
	for more := true; more; more = ctx.Err() == nil {
		start := time.Now()
		if err := client.Do(t.Context(), command, key).Err(); err != nil {
			if b.errors++; b.errors <= 3 {
				t.Logf("%s during the load: %v", command, err)
			}
		}
		b.latencies = append(b.latencies, time.Since(start))
		<-pace.C
	}
}

func (b bystander) String() string {
	return fmt.Sprintf("p50 %s, p99 %s, max %s; %d of %s failed", duration(quantile(b.latencies, 0.5)),
		duration(quantile(b.latencies, 0.99)), duration(quantile(b.latencies, 1)), b.errors, grouped(len(b.latencies)))
}
