package ops_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"idmint/server/admin"
	"idmint/testenv"
)

func waitForMetric(t *testing.T, node *testenv.Node, sample string) {
	t.Helper()
	testenv.Eventually(t, sample, func() bool {
		return strings.Contains(wantStatus(t, node.HTTPAddr, "/metrics", http.StatusOK), sample)
	})
}

func TestMetricsCountWhatClientsDid(t *testing.T) {
	testenv.EachStore(t, func(t *testing.T, storeArgs []string) {
		node := testenv.StartNode(t, storeArgs...)
		stock(t, node, "welcome", "100")
		do(t, node, "INCR orders", "SEQ.NEXT orders 10", "SNOWFLAKE.NEXT 20", "OBJECTID.NEXT 30", "UUID.NEXT 40", "SPOP welcome 5")
		if err := node.Client().Incr(t.Context(), "welcome").Err(); err == nil {
			t.Fatal("INCR worked on a pool")
		}

		metrics := wantStatus(t, node.HTTPAddr, "/metrics", http.StatusOK)
		wantTexts(t, metrics,
			`idmint_ids_issued_total{scheme="sequence"} 11`+"\n",
			`idmint_ids_issued_total{scheme="snowflake"} 20`+"\n",
			`idmint_ids_issued_total{scheme="objectid"} 30`+"\n",
			`idmint_ids_issued_total{scheme="uuid"} 40`+"\n",
			`idmint_ids_issued_total{scheme="coupon"} 5`+"\n",
			`idmint_pool_available{pool="welcome"} 95`+"\n",
			`idmint_errors_total{kind="WRONGTYPE"} 1`+"\n",
			`idmint_batches{state="failed"} 0`+"\n",
			`idmint_runway_seconds{kind="sequence",name="orders"}`,
			`idmint_runway_seconds{kind="generator",name="default"}`,
			`idmint_layout_remaining_seconds{name="default"}`,
			"idmint_store_up 1", "idmint_nodes 1", "idmint_ready 1")
		if strings.Contains(metrics, "idmint_store_commit_seconds_count 0\n") {
			t.Error("no commit was timed")
		}
		lint := promtool(t, "check", "metrics")
		lint.Stdin = strings.NewReader(metrics)
		testenv.Output(t, lint)
	})
}

func TestManyKeysDoNotGrowTheMetricsOrThePage(t *testing.T) {
	const keys = 5000
	node := testenv.StartNode(t)
	pipe := node.Client().Pipeline()
	for i := range keys {
		pipe.Incr(t.Context(), fmt.Sprint("tenant:", i))
	}
	_, err := pipe.Exec(t.Context())
	must(t, err)
	for path, total := range map[string]string{"/metrics": "idmint_keys 5000", "/": "5,000 in memory"} {
		body := wantStatus(t, node.HTTPAddr, path, http.StatusOK)
		wantTexts(t, body, total)
		if rows := strings.Count(body, "tenant:"); rows == 0 || rows > admin.MaxRows {
			t.Errorf("%s names %d keys", path, rows)
		}
	}
}
