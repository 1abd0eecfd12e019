package cli

import (
	"context"
	"fmt"
	"io"

	"go.uber.org/zap"

	"idmint/backends/mirror"
	"idmint/backends/node"
	"idmint/backends/snowflake"
	"idmint/conf"
)

type checkCommand struct{ conf.Settings }

func (c *checkCommand) Run(ctx context.Context, log *zap.Logger, out io.Writer) error {
	if _, err := c.TLS(); err != nil {
		return err
	}
	if _, err := snowflake.New(snowflakeOptions(&c.Settings, node.SystemClock(log), log)); err != nil {
		return err
	}
	found, err := mirror.Check(ctx, storeOptions(&c.Settings, log))
	if err != nil {
		return err
	}
	place := "embedded in " + c.DataDir
	if c.MySQL != "" {
		place = "on MySQL"
	}
	_, err = fmt.Fprintf(out, "The settings are valid. The store is %s, in lane %d/%d.\nstore: %s\n", place, found.Lane.Index, found.Lane.Count, found.ID)
	return err
}
