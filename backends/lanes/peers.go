// Package lanes keeps a lane level with the others, and checks that they fit together.
// Uniqueness does not depend on it: lanes are disjoint whether or not they can talk.
package lanes

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"
	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	"idmint/backends"
)

const pollInterval = time.Second

// Options connect a node to the nodes of other lanes.
type Options struct {
	Peers   []*redis.Options
	Lane    backends.Lane
	StoreID func() string
	Uptime  func() time.Duration
	Level   func([]backends.Position)
	Log     *zap.Logger
}

// Peers are the nodes of the other lanes.
type Peers struct {
	options Options
	peers   []*peer
}

type peer struct {
	client  *redis.Client
	cursor  int64
	trouble trouble // as last logged
}

type trouble uint8

const (
	none trouble = iota
	unreachable
	overlapping
)

// New does not connect yet.
func New(options Options) *Peers {
	p := &Peers{options: options}
	for _, address := range options.Peers {
		address.MaxRetries, address.PoolSize = -1, 1
		p.peers = append(p.peers, &peer{client: redis.NewClient(address)})
	}
	return p
}

// Close closes the connections.
func (p *Peers) Close() (err error) {
	for _, peer := range p.peers {
		err = errors.Join(err, peer.client.Close())
	}
	return err
}

// Run polls until ctx ends or Poll fails.
func (p *Peers) Run(ctx context.Context) error {
	for len(p.peers) > 0 {
		select {
		case <-time.After(pollInterval):
		case <-ctx.Done():
			return nil
		}
		if err := p.Poll(ctx); err != nil {
			return err
		}
	}
	return nil
}

// Poll asks every peer once. If one's lane overlaps this one, the node that
// started later must stop, and there Poll returns an error.
func (p *Peers) Poll(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, pollInterval)
	defer cancel()
	var polls errgroup.Group
	for _, peer := range p.peers {
		polls.Go(func() error { return p.poll(ctx, peer) })
	}
	return polls.Wait()
}

func (p *Peers) poll(ctx context.Context, peer *peer) error {
	report, err := peer.ask(ctx)
	own := p.options.StoreID()
	switch {
	case err != nil:
		p.note(peer, unreachable, err)
	case own == "" || report.StoreID == "" || report.StoreID == own: // not started yet, or of this very lane
	case p.options.Lane.Fits(report.Lane):
		p.note(peer, none, nil)
		p.options.Level(report.Positions)
		peer.cursor = report.Cursor
	default:
		misfit := fmt.Errorf("the lane peer %s is in lane %v and this node in lane %v, so both could issue the same IDs: "+
			"lanes need the same count and block, and each its own index", peer.client.Options().Addr, report.Lane, p.options.Lane)
		if p.options.Uptime() <= report.Uptime {
			return misfit
		}
		p.note(peer, overlapping, misfit)
	}
	return nil
}

func (p *peer) ask(ctx context.Context) (Report, error) {
	fields, err := p.client.Do(ctx, Command, p.cursor).StringSlice()
	if err != nil {
		p.cursor = 0 // it may come back as a new process
		return Report{}, err
	}
	return parseReport(fields)
}

// note logs a peer's trouble when it changes.
func (p *Peers) note(peer *peer, now trouble, cause error) {
	if now == peer.trouble {
		return
	}
	peer.trouble = now
	log := p.options.Log.With(zap.String("peer", peer.client.Options().Addr))
	switch now {
	case unreachable:
		log.Warn("cannot keep level with a lane peer", zap.Error(cause))
	case overlapping:
		log.Error("a lane peer that started later does not fit: stop it", zap.Error(cause))
	case none:
		log.Info("keeping level with a lane peer again")
	}
}
