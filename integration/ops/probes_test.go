package ops_test

import (
	"net/http"
	"strings"
	"syscall"
	"testing"

	"idmint/testenv"
)

func TestANodeWaitsUnreadyForItsStoreAndStaysReadyThroughAnOutage(t *testing.T) {
	server := testenv.StartMySQL(t)
	dsn := server.NewDatabase(t).DSN
	server.Kill()
	node := testenv.LaunchNode(t, "--mysql", dsn)
	node.WaitUntil(t, func() bool { return testenv.Listening(node.HTTPAddr) })
	wantStatus(t, node.HTTPAddr, "/healthz", http.StatusOK)
	wantStatus(t, node.HTTPAddr, "/readyz", http.StatusServiceUnavailable)
	wantTexts(t, wantStatus(t, node.HTTPAddr, "/metrics", http.StatusOK), "idmint_ready 0", "idmint_store_up 0")
	testenv.Eventually(t, "the page to give the reason", func() bool {
		return strings.Contains(wantStatus(t, node.HTTPAddr, "/", http.StatusOK), "connection refused")
	})

	server.Restart(t)
	node.WaitReady(t)
	do(t, node, "INCR orders", "SNOWFLAKE.NEXT")

	server.Kill()
	waitForMetric(t, node, "idmint_store_up 0")
	wantStatus(t, node.HTTPAddr, "/healthz", http.StatusOK)
	wantStatus(t, node.HTTPAddr, "/readyz", http.StatusOK)
	wantTexts(t, wantStatus(t, node.HTTPAddr, "/metrics", http.StatusOK), `idmint_runway_seconds{kind="sequence",name="orders"}`)
	wantTexts(t, wantStatus(t, node.HTTPAddr, "/", http.StatusOK), "store down", "Last store error", "orders")

	server.Restart(t)
	waitForMetric(t, node, "idmint_store_up 1")
}

func TestADrainingNodeIsUnreadyButServesUntilASecondSignal(t *testing.T) {
	node := testenv.StartNode(t, "--drain-delay", "1h")
	node.Signal(syscall.SIGTERM)
	node.WaitUntil(t, func() bool { return !node.Ready() })
	wantStatus(t, node.HTTPAddr, "/readyz", http.StatusServiceUnavailable)
	wantStatus(t, node.HTTPAddr, "/healthz", http.StatusOK)
	do(t, node, "INCR orders", "SNOWFLAKE.NEXT", "SADD welcome A1", "SPOP welcome")
	testenv.Eventually(t, "a second signal to end the node", func() bool {
		node.Signal(syscall.SIGTERM)
		return node.Exited()
	})
}

func TestAnEmptyHTTPAddressTurnsItOff(t *testing.T) {
	node := testenv.StartNode(t, "--http=")
	client := node.Client()
	node.WaitUntil(t, func() bool { return client.Incr(t.Context(), "orders").Err() == nil })
	node.Stop(t)
}
