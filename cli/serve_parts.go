package cli

import (
	"context"
	"crypto/rand"
	"errors"
	"net"
	"os"
	"time"

	"github.com/redis/go-redis/v9"
	"go.uber.org/zap"

	"idmint/backends/lanes"
	"idmint/backends/mirror"
	"idmint/backends/node"
	"idmint/backends/objectid"
	"idmint/backends/segment"
	"idmint/backends/snowflake"
	"idmint/backends/uuid"
	"idmint/commands"
	"idmint/conf"
	"idmint/coupon"
	"idmint/server"
)

const (
	drainPatience   = 10 * time.Second
	releasePatience = time.Minute
)

// parts are all that a node consists of.
type parts struct {
	settings *conf.Settings
	log      *zap.Logger
	started  time.Time

	server     *server.Server
	stores     *mirror.Stores
	clock      *node.Clock
	node       *node.Node
	sequences  *segment.Sequences
	snowflakes *snowflake.Generators
	objectIDs  *objectid.Generator
	uuids      *uuid.Generator
	coupons    *coupon.Service
	peers      *lanes.Peers
	table      *commands.Table

	closers []func() error
}

// build binds the port and locks the data directory, but starts nothing.
func (p *parts) build(ctx context.Context, settings *conf.Settings, onCommit func(time.Duration), log *zap.Logger) error {
	p.settings, p.log, p.started = settings, log, time.Now()
	options := storeOptions(settings, log)
	options.Store.OnCommit = onCommit
	var err error
	if p.stores, err = mirror.Open(ctx, options); err != nil {
		return err
	}
	p.closers = append(p.closers, p.stores.Close)
	for _, build := range []func() error{p.buildServer, p.buildSchemes, p.buildCoupons, p.buildPeers} {
		if err := build(); err != nil {
			return errors.Join(err, p.close())
		}
	}
	p.buildTable()
	return nil
}

func (p *parts) close() (err error) {
	for _, closer := range p.closers {
		err = errors.Join(err, closer())
	}
	return err
}

func (p *parts) uptime() time.Duration { return time.Since(p.started) }

func (p *parts) buildServer() error {
	secure, err := p.settings.TLS()
	if err != nil {
		return err
	}
	p.server, err = server.Listen(server.Options{
		Address: p.settings.Listen, TLS: secure, UnixPath: p.settings.Unix,
		Limits: server.Limits{Connections: p.settings.MaxConnections}, Log: p.log,
	})
	return err
}

func (p *parts) buildSchemes() (err error) {
	p.clock = node.SystemClock(p.log)
	p.node = node.New(p.stores, p.clock, advertised(p.server.Addr()), p.log)
	p.sequences = segment.New(segment.Options{
		Store: p.node.Store(), Cluster: p.node, Lane: p.settings.Lane(), Horizon: p.settings.Horizon,
		MaxKeys: p.settings.MaxKeys, AutoCreate: p.settings.AutoCreate, Wall: p.clock.Wall, Uptime: p.uptime, Log: p.log,
		Defaults: func(key string) (int64, bool) {
			rule := ruleFor(p.settings, key)
			return rule.Step, rule.Strict
		},
	})
	p.objectIDs, p.uuids = objectid.New(p.clock.Wall, rand.Reader), uuid.New(p.clock.Now, rand.Reader)
	options := snowflakeOptions(p.settings, p.clock, p.log)
	options.Store = p.node.Store()
	p.snowflakes, err = snowflake.New(options)
	return err
}

func (p *parts) buildCoupons() error {
	options := coupon.Options{Log: p.log}
	if p.settings.PublishRedis != "" {
		address, err := parseRedisURL("--publish-redis", p.settings.PublishRedis)
		if err != nil {
			return err
		}
		options.Redis = redis.NewClient(address)
		p.closers = append(p.closers, options.Redis.Close)
	}
	p.coupons = coupon.New(p.node.Store(), options)
	return nil
}

func (p *parts) storeID() string { return p.node.Store().Health().ID }

func (p *parts) buildPeers() error {
	addresses := make([]*redis.Options, len(p.settings.LanePeers))
	for i, url := range p.settings.LanePeers {
		var err error
		if addresses[i], err = parseRedisURL("--lane-peers", url); err != nil {
			return err
		}
	}
	p.peers = lanes.New(lanes.Options{
		Peers: addresses, Lane: p.settings.Lane(), StoreID: p.storeID, Uptime: p.uptime, Level: p.sequences.Level, Log: p.log,
	})
	p.closers = append(p.closers, p.peers.Close)
	return nil
}

func (p *parts) laneReport(cursor int64) lanes.Report {
	report := lanes.Report{StoreID: p.storeID(), Lane: p.settings.Lane(), Uptime: p.uptime()}
	report.Positions, report.Cursor = p.sequences.Positions(cursor)
	return report
}

func (p *parts) buildTable() {
	ignoreExpire := func(key string) bool { return ruleFor(p.settings, key).IgnoreExpire }
	p.table = commands.NewTable(
		commands.Settings{Users: users(p.settings), Keys: p.node.Store(), IgnoreExpire: ignoreExpire, Stats: p.server.Stats, Version: version()},
		commands.Counters(p.sequences, ignoreExpire), commands.Sequences(p.sequences),
		commands.Snowflakes(p.snowflakes), commands.ObjectIDs(p.objectIDs), commands.UUIDs(p.uuids),
		commands.Coupons(p.coupons), commands.Cluster(p.node, p.laneReport),
	)
}

// run starts the background work. stop drains the clients, gives back what is unused, and only then leaves the store.
func (p *parts) run(failed chan<- error) (stop func()) {
	mirrors, heartbeat, schemes := newTasks(failed), newTasks(failed), newTasks(failed)
	mirrors.keep(p.stores.Run)
	heartbeat.start(func(ctx context.Context) error {
		return p.node.Run(ctx, node.Schemes{Redefine: p.sequences.Redefine, Workers: p.snowflakes.WorkerSummary})
	})
	schemes.keep(p.sequences.Run)
	schemes.keep(p.snowflakes.Run)
	schemes.keep(p.coupons.Run)
	schemes.start(p.peers.Run)

	return func() {
		drain, cancel := context.WithTimeout(context.Background(), drainPatience)
		defer cancel()
		if err := p.server.Shutdown(drain); err != nil {
			p.log.Warn("some clients were dropped", zap.Error(err))
		}
		schemes.stop()
		release, cancel := context.WithTimeout(context.Background(), releasePatience)
		defer cancel()
		if err := p.snowflakes.Close(release); err != nil {
			p.log.Warn("could not give worker IDs back; they are free once their ceilings pass", zap.Error(err))
		}
		p.sequences.Close(release)
		heartbeat.stop()
		mirrors.stop()
	}
}

// advertised replaces an address that stands for all interfaces with the machine's name.
func advertised(address net.Addr) string {
	host, port, _ := net.SplitHostPort(address.String())
	if name, err := os.Hostname(); err == nil && net.ParseIP(host).IsUnspecified() {
		return net.JoinHostPort(name, port)
	}
	return address.String()
}
