package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"idmint/takeover"
)

type importCommand struct {
	Leaf   importLeafCommand   `cmd:"" help:"Take over the sequences of Leaf's leaf_alloc table."`
	Tinyid importTinyidCommand `cmd:"" help:"Take over the sequences of tinyid's tiny_id_info table."`
	Redis  importRedisCommand  `cmd:"" help:"Take over INCR counters from a Redis."`
}

// takeoverFlags are what the import subcommands share.
type takeoverFlags struct {
	SourceStopped bool   `xor:"mode" help:"The source will never issue again: go on above it, and lift a carved limit."`
	Carve         *int64 `xor:"mode" placeholder:"N" help:"The source still runs: advance it by N and give idmint just that gap."`
	DryRun        bool   `help:"Show what would happen, and change nothing."`
	serverFlags
}

func (f takeoverFlags) Validate() error {
	switch {
	case f.Carve != nil && *f.Carve < 1:
		return errors.New("--carve needs a number of 1 or more")
	case f.Carve == nil && !f.SourceStopped && !f.DryRun:
		return errors.New("a copied counter is safe only if the source never issues from it again: " +
			"pass --source-stopped if it is stopped for good, or --carve N if it still runs")
	}
	return nil
}

func (f takeoverFlags) takeOver(ctx context.Context, source takeover.Source, out io.Writer) error {
	server, err := f.connect(ctx)
	if err != nil {
		return err
	}
	defer server.close()
	options := takeover.Options{DryRun: f.DryRun, Watch: time.Second}
	if f.Carve != nil {
		options.Carve = *f.Carve
	}
	tally := map[takeover.Action]int{}
	err = takeover.Run(ctx, source, takeover.NewTarget(server.Client), options, func(outcome takeover.Outcome) {
		tally[outcome.Action]++
		_, _ = fmt.Fprintf(out, "%-9s %q: %s\n", outcome.Action, outcome.Key, outcome.Detail())
	})
	if err != nil {
		return err
	}
	return f.summarise(tally, out)
}

func (f takeoverFlags) summarise(tally map[takeover.Action]int, out io.Writer) error {
	if len(tally) == 0 {
		return errors.New("the source has no such keys; check --from and --match")
	}
	var parts []string
	for _, action := range slices.Sorted(maps.Keys(tally)) {
		parts = append(parts, fmt.Sprintf("%d %s", tally[action], action))
	}
	summary := strings.Join(parts, ", ")
	if f.DryRun {
		summary = "dry run, nothing was changed; would be: " + summary
	}
	if _, err := fmt.Fprintln(out, summary); err != nil {
		return err
	}
	if refused := tally[takeover.Refused]; refused > 0 {
		return fmt.Errorf("%d of the counters cannot be taken over; see the lines that start with %q", refused, takeover.Refused)
	}
	return nil
}
