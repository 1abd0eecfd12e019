package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"io"

	"idmint/remote"
)

type couponsGenerateCommand struct {
	Pool  string `arg:"" help:"The pool; it is created if need be."`
	Count int64  `arg:"" help:"How many codes."`

	Name     string `help:"A label. Running the command again with the same one finds the same batch."`
	Pattern  string `help:"Each # becomes a random character (default: ####-####-####-####)."`
	Alphabet string `help:"base36 (default), readable, digits, or the characters themselves."`
	Expires  string `placeholder:"TIME" help:"When the codes expire, in RFC 3339."`
	Dense    bool   `help:"Allow a batch whose codes can be guessed."`
	ToRedis  bool   `help:"Publish the batch to the server's --publish-redis."`
	serverFlags
}

func (c *couponsGenerateCommand) Run(ctx context.Context, out io.Writer) error {
	server, err := c.connect(ctx)
	if err != nil {
		return err
	}
	defer server.close()
	// The batch always has a name, so that a command which is sent again cannot start a second one.
	name := cmp.Or(c.Name, "cli-"+rand.Text())
	b, err := server.askBatch(ctx, c.arguments(name)...)
	if err != nil && !remote.Refused(err) {
		return fmt.Errorf("%w; the batch may have started, so run this again with --name %s", err, name)
	}
	if err == nil {
		b, err = server.awaitLive(ctx, b)
	}
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(out, "batch %s is %s: %d codes in pool %q\n", b.ID, b.State, b.Count, c.Pool)
	return err
}

func (c *couponsGenerateCommand) arguments(name string) []any {
	args := []any{"COUPON.GENERATE", c.Pool, c.Count, "NAME", name}
	for _, option := range [][2]string{{"PATTERN", c.Pattern}, {"ALPHABET", c.Alphabet}, {"EXPIRES", c.Expires}} {
		if option[1] != "" {
			args = append(args, option[0], option[1])
		}
	}
	if c.Dense {
		args = append(args, "DENSE")
	}
	if c.ToRedis {
		args = append(args, "TO", "REDIS")
	}
	return args
}
