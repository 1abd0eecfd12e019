//go:build bench && linux

// Package bench measures the built binary beside Redis and MySQL. docs/performance.md gives the method.
package bench

import (
	"flag"
	"os"
	"regexp"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"idmint/testenv"
)

var (
	rowFilter  = patternFlag("rows", "run only the rows whose name matches")
	peerFilter = patternFlag("peers", "run only the Redis builds (debian, redis, valkey) whose name matches")
	roundTime  = flag.Duration("time", time.Second, "TestBench: length of one round")
	roundCount = flag.Int("rounds", 5, "TestBench: rounds for each server")
	wideScale  = flag.Float64("scale", 1, "TestWide: factor on every size")
	wideMySQL  = flag.Bool("mysql", false, "TestWide: run idmint on MySQL, not on the embedded store")
	wideLimit  = flag.Duration("limit", 3*time.Minute, "TestWide: give up on one size of a row after this long")
	liveCodes  = flag.Int("codes", 50_000_000, "TestCouponLoad: codes in the live-mysql and live-embedded rows")
	pairCodes  = flag.Int("compared", 5_000_000, "TestCouponLoad: codes in the versus-inserts row")
	writeDocs  = flag.Bool("write", false, "put the rows that ran into docs/performance.md")
	profileDir = flag.String("profile", "", "record idmint with perf into this directory")
)

func TestMain(m *testing.M) { os.Exit(testenv.Main(m)) }

func patternFlag(name, usage string) *regexp.Regexp {
	pattern := regexp.MustCompile("")
	flag.TextVar(pattern, name, regexp.MustCompile(""), usage)
	return pattern
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// connect returns a client that neither retries nor times out: a slow answer is a result here.
func connect(t *testing.T, options redis.Options) *redis.Client {
	options.MaxRetries, options.ReadTimeout, options.WriteTimeout = -1, -1, -1
	options.ContextTimeoutEnabled = true
	if options.Protocol == 0 {
		options.Protocol = 2
	}
	client := redis.NewClient(&options)
	t.Cleanup(func() { _ = client.Close() })
	return client
}
