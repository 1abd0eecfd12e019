package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/schollz/progressbar/v3"

	"idmint/coupon/codefile"
)

type couponsExportCommand struct {
	Pool  string `arg:"" help:"The pool."`
	Batch string `placeholder:"ID" help:"Only this batch."`
	serverFlags
}

// exportPage is how many codes one command asks for.
const exportPage = 5000

func (c *couponsExportCommand) Run(ctx context.Context, out io.Writer) error {
	server, err := c.connect(ctx)
	if err != nil {
		return err
	}
	defer server.close()
	ids, total, err := c.batches(ctx, server)
	if err != nil {
		return err
	}
	progress := progressbar.DefaultSilent(total)
	if !isTerminal(os.Stdout) {
		progress = newProgress("exporting", max(total, 1))
	}
	defer progress.Close()
	file, err := codefile.NewWriter(out)
	if err != nil {
		return err
	}
	for _, id := range ids {
		err := server.scanBatch(ctx, id, func(entry codefile.Entry) error {
			_ = progress.Add(1)
			return file.Write(entry)
		})
		if err != nil {
			return fmt.Errorf("the export is incomplete: batch %s: %w", id, err)
		}
	}
	return file.Flush()
}

// batches returns the batches to export, oldest first, and how many codes they hold.
func (c *couponsExportCommand) batches(ctx context.Context, server *client) (whole []string, total int64, err error) {
	ids := []string{c.Batch}
	if c.Batch == "" {
		if ids, err = server.Do(ctx, "COUPON.BATCHES", c.Pool).StringSlice(); err != nil {
			return nil, 0, err
		}
	}
	if len(ids) == 0 {
		return nil, 0, fmt.Errorf("there is no pool %q", c.Pool)
	}
	for _, id := range ids {
		switch b, err := server.askBatch(ctx, "COUPON.BATCH", id); {
		case err != nil:
			return nil, 0, fmt.Errorf("batch %s: %w", id, err)
		case b.Pool != c.Pool:
			return nil, 0, fmt.Errorf("batch %s belongs to pool %q, not %q", id, b.Pool, c.Pool)
		case c.Batch != "" && (b.onItsWay() || b.State == "failed"):
			return nil, 0, fmt.Errorf("batch %s is %s; only a batch that has gone live can be exported", id, b.State)
		case b.onItsWay():
			fmt.Fprintf(os.Stderr, "note: batch %s is still %s and was left out\n", id, b.State)
		case b.State != "failed":
			whole, total = append(whole, id), total+b.Count
		}
	}
	return whole, total, nil
}

func (c *client) scanBatch(ctx context.Context, id string, each func(codefile.Entry) error) error {
	for cursor := "0"; ; {
		reply, err := c.Do(ctx, "COUPON.SCAN", id, cursor, "COUNT", exportPage).Slice()
		if err != nil {
			return err
		}
		var entries []codefile.Entry
		if cursor, entries, err = parseScan(reply); err != nil {
			return err
		}
		for _, entry := range entries {
			if err := each(entry); err != nil {
				return err
			}
		}
		if cursor == "0" {
			return nil
		}
	}
}

var errScanReply = errors.New("the reply to COUPON.SCAN has an unknown shape; use the idmint version that the server runs")

func parseScan(reply []any) (cursor string, entries []codefile.Entry, err error) {
	if len(reply) != 2 {
		return "", nil, errScanReply
	}
	rows, ok := reply[1].([]any)
	if !ok {
		return "", nil, errScanReply
	}
	for _, row := range rows {
		cells, ok := row.([]any)
		if !ok || len(cells) < 4 {
			return "", nil, errScanReply
		}
		code, _ := cells[1].(string)
		state, _ := cells[2].(string)
		owner, _ := cells[3].(string) // nil if there is none
		entries = append(entries, codefile.Entry{Serial: fmt.Sprint(cells[0]), Code: code, State: state, Owner: owner})
	}
	return fmt.Sprint(reply[0]), entries, nil
}
