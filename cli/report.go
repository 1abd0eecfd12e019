package cli

import (
	"cmp"
	"context"
	"strconv"

	"idmint/commands"
	"idmint/server/admin"
)

// report gathers the state of every part for the metrics and the status page.
func (p *parts) report(ctx context.Context) admin.Report {
	r := admin.Report{
		Version: version(), NodeID: p.node.ID(), Started: p.started, Horizon: p.settings.Horizon,
		Issued: map[string]uint64{"objectid": p.objectIDs.Issued(), "uuid": p.uuids.Issued()},
	}
	if lane := p.settings.Lane(); !lane.Whole() {
		r.Lane = lane.String()
	}
	p.reportNodes(ctx, &r)
	p.reportCoupons(ctx, &r)
	p.reportStore(&r)
	p.reportClients(&r)
	p.reportSequences(&r)
	p.reportSnowflakes(&r)
	return r
}

func (p *parts) reportStore(r *admin.Report) {
	h := p.node.Store().Health()
	r.Store = admin.Store{
		ID: h.ID, Kind: h.Kind, Up: h.Up, LastError: h.LastError, LastErrorAt: h.LastErrorAt, Failures: h.Failures, Rewinds: h.Rewinds,
	}
}

func (p *parts) reportNodes(ctx context.Context, r *admin.Report) {
	beats, err := p.node.Nodes(ctx)
	if err != nil {
		return
	}
	for _, b := range beats {
		r.Nodes = append(r.Nodes, admin.Node{
			ID: b.ID, Address: b.Address, Workers: b.Workers, Started: b.Started, LastSeen: b.LastSeen, ClockOffset: b.ClockOffset,
		})
	}
}

func (p *parts) reportClients(r *admin.Report) {
	s := p.server.Stats()
	r.Connections = admin.Connections{
		Open: s.Connections, Limit: s.MaxConnections, Accepted: s.Accepted, Rejected: s.Rejected, Dropped: s.Dropped,
		Commands: s.Commands, ProtocolErrors: s.ProtocolErrors, Panics: s.Panics,
	}
	// A rate needs a sample from before the first error.
	r.Errors = map[string]uint64{"ERR": 0, "TRYAGAIN": 0}
	for kind, count := range p.table.Errors() {
		r.Errors[string(kind)] = uint64(count)
	}
}

func (p *parts) reportSequences(r *admin.Report) {
	stats := p.sequences.Stats(admin.MaxRows)
	r.Keys, r.Issued["sequence"] = stats.Keys, stats.Issued
	for _, s := range stats.Shortest {
		r.Sequences = append(r.Sequences, admin.Sequence{
			Key: s.Key, Mode: s.Mode, Last: s.Last, Mark: s.Mark, Held: s.Held, Strict: s.Strict, RunwaySeconds: s.RunwaySeconds,
		})
	}
}

func (p *parts) reportSnowflakes(r *admin.Report) {
	stats := p.snowflakes.Stats()
	r.Issued["snowflake"] = stats.Issued
	r.Clock = admin.Clock{Offset: p.clock.Offset(), Behind: stats.ClockBehind}
	if err := p.clock.Skew(); err != nil {
		r.Clock.Skew = err.Error()
	}
	for _, g := range stats.Generators {
		r.Generators = append(r.Generators, admin.Generator{
			Name: g.Name, Layout: g.Preset(), Workers: g.Workers, InUse: g.InUse, RunwaySeconds: g.Runway.Seconds(), Ends: g.Ends(),
		})
	}
}

func (p *parts) reportCoupons(ctx context.Context, r *admin.Report) {
	r.Issued["coupon"] = p.coupons.Issued()
	stats, err := p.coupons.Stats(ctx, admin.MaxRows)
	if err != nil {
		return
	}
	r.Coupons = &admin.Coupons{Jobs: map[string]int64{}}
	for state, count := range stats.Counts {
		r.Coupons.Jobs[string(state)] = count
	}
	for _, info := range stats.Pools {
		pool := admin.Pool{Name: info.Name, Available: info.Available, Issued: info.Issued, Suspended: info.Suspended}
		if info.Refill != nil {
			pool.RefillBelow, pool.Published = info.Refill.Below, info.Refill.ToRedis
		}
		r.Coupons.Pools = append(r.Coupons.Pools, pool)
	}
	for _, b := range stats.Batches {
		r.Coupons.Batches = append(r.Coupons.Batches, admin.Batch{
			ID: strconv.FormatInt(b.ID, 10), Pool: b.Pool, State: string(b.State), Error: b.Error,
			Count: b.Count, Loaded: b.Loaded, Issued: b.Issued,
		})
	}
}

// maySeeReport admits users who may read every key, since a report names keys.
func (p *parts) maySeeReport(name, password string) bool {
	user := p.table.Authenticate([]byte(cmp.Or(name, commands.DefaultUser)), []byte(password))
	return user != nil && len(user.Prefixes) == 0
}
