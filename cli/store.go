package cli

import (
	"context"
	"errors"
	"fmt"
	"io"

	"go.uber.org/zap"

	"idmint/backends/mirror"
	"idmint/conf"
)

type storeCommand struct {
	Copy    storeCopyCommand    `cmd:"" help:"Move the embedded store in --data-dir into the empty database that --mysql names. Stop the node first."`
	Recover storeRecoverCommand `cmd:"" help:"Rebuild the store that --mysql or --data-dir names from its mirrors. Stop the nodes first."`
}

type storeCopyCommand struct{ conf.Settings }

func (c *storeCopyCommand) Run(ctx context.Context, log *zap.Logger, out io.Writer) error {
	if c.MySQL == "" {
		return errors.New("name the empty database to copy into with --mysql")
	}
	identity, err := mirror.Copy(ctx, storeOptions(&c.Settings, log))
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(out, "Copied the store %s into MySQL. %s is sealed and now its mirror: start the node with --mysql.\n", identity.ID, c.DataDir)
	return err
}

type storeRecoverCommand struct {
	From   []string `required:"" sep:"none" placeholder:"DIR|DSN" help:"A node's data directory, or the DSN of a remote mirror. Give every one that you have, each with its own --from."`
	Margin *int64   `placeholder:"N" help:"Skip this many further numbers of each sequence. Default: 1000000 after a remote mirror, 0 after a directory."`
	conf.Settings
}

func (c *storeRecoverCommand) Run(ctx context.Context, log *zap.Logger, out io.Writer) error {
	if c.Margin != nil && *c.Margin < 0 {
		return errors.New("--margin must not be negative")
	}
	result, err := mirror.Recover(ctx, storeOptions(&c.Settings, log), c.From, c.Margin)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(out, "Recovered the store %s from %d marks. Mirrors hold no coupon codes: those come back only from a backup.\n", result.ID, result.Marks)
	return err
}
