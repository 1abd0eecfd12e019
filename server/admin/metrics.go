package admin

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
)

// metric is one family of samples that is read off a Report.
type metric struct {
	desc *prometheus.Desc
	kind prometheus.ValueType
}

func gauge(name, help string, labels ...string) metric {
	return metric{prometheus.NewDesc("idmint_"+name, help, labels, nil), prometheus.GaugeValue}
}

func counter(name, help string, labels ...string) metric {
	return metric{gauge(name+"_total", help, labels...).desc, prometheus.CounterValue}
}

var (
	buildInfo = gauge("build_info", "Always 1; the label is the version.", "version")
	ready     = gauge("ready", "1 while /readyz succeeds.")
	issued    = counter("ids_issued", "IDs and codes that this node handed out.", "scheme")
	runway    = gauge("runway_seconds", "How long this node could go on without the store, at the recent rate.", "kind", "name")
	keys      = gauge("keys", "Sequences held in memory.")
	lifetime  = gauge("layout_remaining_seconds", "Time until a generator's layout is spent.", "name")
	workers   = gauge("workers", "Worker IDs that this node holds for a generator.", "name")

	storeUp       = gauge("store_up", "1 while the store answers.")
	storeFailures = counter("store_failures", "Calls to the store that failed.")
	storeRewinds  = counter("store_rewinds", "Times that the store was found to have lost commits.")
	nodes         = gauge("nodes", "Nodes that the store lists.")

	clockOffset = gauge("clock_offset_seconds", "This node's clock minus the store's.")
	clockBehind = gauge("clock_behind_seconds", "How far the clock is behind the latest time that was used or recorded.")
	clockSkewed = gauge("clock_skewed", "1 while snowflakes are refused because of the clock.")

	poolStock       = gauge("pool_available", "Codes that a pool can hand out.", "pool")
	refillSuspended = gauge("pool_refill_suspended", "1 while a failed batch has stopped a pool's refill rule.", "pool")
	batches         = gauge("batches", "Coupon batches that are queued, loading or failed.", "state")

	connections     = gauge("connections", "Open client connections.")
	connectionLimit = gauge("connections_limit", "The most client connections allowed.")
	accepted        = counter("connections_accepted", "Client connections accepted.")
	rejected        = counter("connections_rejected", "Client connections refused at the limit.")
	dropped         = counter("connections_dropped", "Client connections closed for breaking a limit.")
	commands        = counter("commands", "Commands received.")
	protocolErrors  = counter("protocol_errors", "Malformed or oversized requests.")
	panics          = counter("panics", "Client connections closed by a fault in idmint; the log has the stack.")
	errorReplies    = counter("errors", "Error replies.", "kind")
)

func newCommitHistogram() prometheus.Histogram {
	return prometheus.NewHistogram(prometheus.HistogramOpts{
		Name:    "idmint_store_commit_seconds",
		Help:    "Duration of transactions in the store.",
		Buckets: prometheus.ExponentialBuckets(0.00025, 2, 14),
	})
}

func (s *Server) newRegistry() *prometheus.Registry {
	registry := prometheus.NewRegistry()
	registry.MustRegister(s.commits, reportCollector{s},
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return registry
}

// reportCollector turns a fresh Report into samples at each scrape.
type reportCollector struct{ server *Server }

// Describe announces nothing, because the samples depend on the report.
func (reportCollector) Describe(chan<- *prometheus.Desc) {}

func (c reportCollector) Collect(channel chan<- prometheus.Metric) {
	out, report := samples(channel), c.server.report()
	out.add(ready, oneIf(c.server.options.Ready()))
	out.addNode(report)
	out.addClients(report)
	out.addReserves(report)
	if report.Coupons != nil {
		out.addCoupons(report.Coupons)
	}
}

type samples chan<- prometheus.Metric

func (out samples) add(m metric, value float64, labels ...string) {
	out <- prometheus.MustNewConstMetric(m.desc, m.kind, value, labels...)
}

func (out samples) addNode(r Report) {
	out.add(buildInfo, 1, r.Version)
	out.add(storeUp, oneIf(r.Store.Up))
	out.add(storeFailures, float64(r.Store.Failures))
	out.add(storeRewinds, float64(r.Store.Rewinds))
	out.add(clockOffset, r.Clock.Offset.Seconds())
	out.add(clockBehind, r.Clock.Behind.Seconds())
	out.add(clockSkewed, oneIf(r.Clock.Skew != ""))
	if r.Nodes != nil {
		out.add(nodes, float64(len(r.Nodes)))
	}
}

func (out samples) addClients(r Report) {
	out.add(connections, float64(r.Connections.Open))
	out.add(connectionLimit, float64(r.Connections.Limit))
	out.add(accepted, float64(r.Connections.Accepted))
	out.add(rejected, float64(r.Connections.Rejected))
	out.add(dropped, float64(r.Connections.Dropped))
	out.add(commands, float64(r.Connections.Commands))
	out.add(protocolErrors, float64(r.Connections.ProtocolErrors))
	out.add(panics, float64(r.Connections.Panics))
	for kind, count := range r.Errors {
		out.add(errorReplies, float64(count), kind)
	}
	for scheme, count := range r.Issued {
		out.add(issued, float64(count), scheme)
	}
}

func (out samples) addReserves(r Report) {
	out.add(keys, float64(r.Keys))
	for _, sequence := range r.Sequences {
		if !sequence.Strict {
			out.add(runway, sequence.RunwaySeconds, "sequence", visible(sequence.Key))
		}
	}
	for _, generator := range r.Generators {
		name := visible(generator.Name)
		out.add(lifetime, secondsUntil(generator.Ends), name)
		out.add(workers, float64(len(generator.Workers)), name)
		if generator.InUse {
			out.add(runway, generator.RunwaySeconds, "generator", name)
		}
	}
}

func (out samples) addCoupons(c *Coupons) {
	for _, pool := range c.Pools {
		name := visible(pool.Name)
		if !pool.Published {
			out.add(poolStock, float64(pool.Available), name)
		}
		if pool.RefillBelow > 0 {
			out.add(refillSuspended, oneIf(pool.Suspended != ""), name)
		}
	}
	for state, count := range c.Jobs {
		out.add(batches, float64(count), state)
	}
}

// secondsUntil is time.Until for layouts that outlast a Duration's 292 years.
func secondsUntil(t time.Time) float64 { return float64(t.Unix() - time.Now().Unix()) }

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
