package admin

import (
	"context"
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"os"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"
	"go.uber.org/zap/zaptest"
	"pgregory.net/rapid"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func fullReport() Report {
	return Report{
		Version: "v1", NodeID: "n1", Started: time.Now(), Horizon: 10 * time.Minute,
		Store:  Store{ID: "s1", Kind: "mysql", Up: true, LastError: "<b>timeout</b>", LastErrorAt: time.Now()},
		Issued: map[string]uint64{"sequence": 1234567}, Errors: map[string]uint64{"TRYAGAIN": 2},
		Keys: 4,
		Sequences: []Sequence{
			{Key: "orders", RunwaySeconds: 150}, {Key: "<script>", RunwaySeconds: math.Inf(1)},
			{Key: "\xff"}, {Key: "invoices", Strict: true},
		},
		Generators: []Generator{{Name: "default", Workers: []int64{3, 4}, InUse: true, RunwaySeconds: 600, Ends: time.Now().AddDate(1000, 0, 0)}},
		Nodes:      []Node{{ID: "n1"}},
		Coupons: &Coupons{
			Pools:   []Pool{{Name: "welcome", Available: 7, RefillBelow: 5, Suspended: "a batch failed"}},
			Batches: []Batch{{ID: "b1", Pool: "welcome", State: "loading", Count: 10, Loaded: 4}},
			Jobs:    map[string]int64{"loading": 1},
		},
	}
}

// serve returns the URL of a server. Unset options give a ready, open node with the report.
func serve(t *testing.T, report Report, options Options) string {
	t.Helper()
	options.Log = zaptest.NewLogger(t)
	options.Report = func(context.Context) Report { return report }
	if options.Ready == nil {
		options.Ready = func() bool { return true }
	}
	if options.Authorize == nil {
		options.Authorize = func(_, _ string) bool { return true }
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	server, stopped := New(options), make(chan error)
	server.ObserveCommit(time.Millisecond)
	go func() { stopped <- server.Serve(t.Context(), listener) }()
	t.Cleanup(func() {
		if err := <-stopped; err != nil {
			t.Error(err)
		}
	})
	return "http://" + listener.Addr().String()
}

func get(t *testing.T, url string, wantStatus int, wantTexts ...string) string {
	t.Helper()
	response, err := http.Get(url)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != wantStatus {
		t.Fatalf("GET %s: %s %s %v; want %d", url, response.Status, body, err, wantStatus)
	}
	for _, want := range wantTexts {
		if !strings.Contains(string(body), want) {
			t.Errorf("GET %s lacks %s", url, want)
		}
	}
	return string(body)
}

func TestProbesFollowTheNodeAndNotTheStore(t *testing.T) {
	var started atomic.Bool
	url := serve(t, Report{}, Options{Ready: started.Load})
	get(t, url+"/healthz", http.StatusOK)
	get(t, url+"/readyz", http.StatusServiceUnavailable)
	started.Store(true)
	get(t, url+"/readyz", http.StatusOK)
	get(t, url+"/other", http.StatusNotFound)
}

func TestOnlyTheProbesAreOpenWithoutThePassword(t *testing.T) {
	url := serve(t, fullReport(), Options{Authorize: func(user, password string) bool { return user+password == "ab" }})
	get(t, url+"/healthz", http.StatusOK)
	get(t, url+"/readyz", http.StatusOK)
	for _, path := range []string{"/", "/metrics"} {
		get(t, url+path, http.StatusUnauthorized)
		get(t, strings.Replace(url, "//", "//a:wrong@", 1)+path, http.StatusUnauthorized)
		get(t, strings.Replace(url, "//", "//a:b@", 1)+path, http.StatusOK, "orders")
	}
}

func TestMetricsShowTheReport(t *testing.T) {
	text := get(t, serve(t, fullReport(), Options{})+"/metrics", http.StatusOK,
		`idmint_runway_seconds{kind="sequence",name="orders"} 150`,
		`idmint_runway_seconds{kind="sequence",name="<script>"} +Inf`,
		`idmint_runway_seconds{kind="sequence",name="\"\\xff\""} 0`,
		`idmint_runway_seconds{kind="generator",name="default"} 600`,
		`idmint_layout_remaining_seconds{name="default"} 3.15`,
		`idmint_pool_available{pool="welcome"} 7`,
		`idmint_pool_refill_suspended{pool="welcome"} 1`,
		`idmint_errors_total{kind="TRYAGAIN"} 2`,
		"idmint_store_commit_seconds_count 1", "idmint_store_up 1")
	if strings.Contains(text, "invoices") {
		t.Error("a strict sequence has a runway")
	}
}

func TestLabelsAndRowsAreBounded(t *testing.T) {
	report := Report{Horizon: time.Minute, Coupons: &Coupons{}}
	for i := range 10 * MaxRows {
		report.Sequences = append(report.Sequences, Sequence{Key: fmt.Sprint("many", i)})
		report.Coupons.Pools = append(report.Coupons.Pools, Pool{Name: fmt.Sprint("many", i)})
	}
	url := serve(t, report, Options{})
	for _, path := range []string{"/", "/metrics"} {
		if rows := strings.Count(get(t, url+path, http.StatusOK), "many"); rows != 2*MaxRows {
			t.Errorf("%s has %d rows, want %d", path, rows, 2*MaxRows)
		}
	}
}

func TestPageShowsTheReportAsText(t *testing.T) {
	get(t, serve(t, fullReport(), Options{}), http.StatusOK,
		"&lt;script&gt;", "&lt;b&gt;timeout", `&#34;\xff&#34;`, "1,234,567", "3, 4",
		`value="25" aria-label="runway"></meter> 2 min`, "</meter> idle", `<progress max="10" value="4"`, "</html>")
}

func TestPageSaysWhatItDoesNotKnow(t *testing.T) {
	get(t, serve(t, Report{}, Options{}), http.StatusOK, "(store down)", "the store did not answer", "</html>")
}

func TestManualListsEveryMetricAndAlertsUseNoOther(t *testing.T) {
	exported := get(t, serve(t, fullReport(), Options{})+"/metrics", http.StatusOK)
	manual, err := os.ReadFile("../../docs/operations.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, family := range regexp.MustCompile(`# TYPE (idmint_\w+)`).FindAllStringSubmatch(exported, -1) {
		if !strings.Contains(string(manual), "`"+family[1]+"`") {
			t.Errorf("docs/operations.md lacks %s", family[1])
		}
	}
	alerts, err := os.ReadFile("../../deploy/alerts.yml")
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range regexp.MustCompile(`idmint_\w+`).FindAllString(string(alerts), -1) {
		if !regexp.MustCompile(`(?m)^` + name + `[ {]`).MatchString(exported) {
			t.Errorf("the alerts use %s, which is not exported", name)
		}
	}
}

func TestDifferentNamesLookDifferent(t *testing.T) {
	name := rapid.Map(rapid.SliceOfN(rapid.SampledFrom([]string{`"`, `\`, "n", "\n", " ", "\xff", `\xff`}), 0, 4),
		func(parts []string) string { return strings.Join(parts, "") })
	rapid.Check(t, func(t *rapid.T) {
		a := name.Draw(t, "a")
		for _, b := range []string{name.Draw(t, "b"), visible(a)} {
			if a != b && visible(a) == visible(b) {
				t.Fatalf("%q and %q both show as %s", a, b, visible(a))
			}
		}
	})
}
