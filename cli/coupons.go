package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"

	"idmint/remote"
)

type couponsCommand struct {
	Generate couponsGenerateCommand `cmd:"" help:"Generate a batch of codes and wait until it is live."`
	Import   couponsImportCommand   `cmd:"" help:"Load codes from a text or CSV file as one batch, all or nothing."`
	Export   couponsExportCommand   `cmd:"" help:"Write a pool's codes as CSV to stdout. Changes nothing."`
}

// batch is the server's map of a batch.
type batch struct {
	ID     string `redis:"id"`
	Pool   string `redis:"pool"`
	State  string `redis:"state"`
	Count  int64  `redis:"count"`
	Loaded int64  `redis:"loaded"`
	Error  string `redis:"error"`
}

func (b batch) onItsWay() bool { return b.State == "queued" || b.State == "loading" }

// askBatch sends a command that is safe to repeat and answers with a batch's map.
func (c *client) askBatch(ctx context.Context, args ...any) (batch, error) {
	reply := redis.NewMapStringInterfaceCmd(ctx, args...)
	_ = c.Process(ctx, reply) // Scan returns the error
	return remote.Scan[batch](reply)
}

// awaitLive follows a batch until it has gone live or never will.
func (c *client) awaitLive(ctx context.Context, b batch) (batch, error) {
	const pollInterval = 100 * time.Millisecond
	progress := newProgress("loading", max(b.Count, 1))
	defer progress.Close()
	for id := b.ID; b.onItsWay(); {
		_ = progress.Set64(min(b.Loaded, b.Count))
		time.Sleep(pollInterval)
		var err error
		if b, err = c.askBatch(ctx, "COUPON.BATCH", id); err != nil {
			return b, fmt.Errorf("stopped waiting (%w), but batch %s goes on: follow it with COUPON.BATCH, or stop it with COUPON.VOID BATCH", err, id)
		}
	}
	switch b.State {
	case "failed":
		return b, fmt.Errorf("batch %s failed: %s", b.ID, b.Error)
	case "void":
		return b, fmt.Errorf("batch %s was voided", b.ID)
	}
	return b, nil
}
