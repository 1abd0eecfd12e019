package mirror

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"strings"

	"idmint/backends"
	"idmint/backends/store"
)

// DefaultRemoteMargin covers what a node can issue from leases that had not yet reached a remote mirror.
const DefaultRemoteMargin = 1_000_000

// Recovery is the outcome of Recover.
type Recovery struct {
	store.Identity
	Marks int // read from all sources
}

// source is a mirror, or an old embedded store, to recover from.
type source struct {
	store  *store.Store
	margin int64
	close  func() error
}

// Recover raises the store that options name, which may be empty, to all that the sources know.
// Each source is a data directory or a MySQL DSN. Counters go up by margin beyond that;
// if it is nil, by DefaultRemoteMargin for a DSN and by nothing for a directory.
func Recover(ctx context.Context, options Options, from []string, margin *int64) (result Recovery, err error) {
	sources := make([]source, len(from))
	for i, name := range from {
		if sources[i], err = openSource(ctx, name); err != nil {
			return result, fmt.Errorf("--from: %w", err)
		}
		defer sources[i].close() //nolint:errcheck // only read
		if margin != nil {
			sources[i].margin = *margin
		}
	}
	if result.Identity, err = commonIdentity(ctx, sources); err != nil {
		return result, err
	}
	target, closeTarget, err := openTarget(ctx, options, result.ID)
	if err != nil {
		return result, err
	}
	defer closeTarget() //nolint:errcheck // all is committed
	if err := prepareTarget(ctx, target, result.Identity); err != nil {
		return result, err
	}
	for _, source := range sources {
		err := source.store.Walk(ctx, "", func(page []backends.Mark) error {
			result.Marks += len(page)
			return Raise(ctx, target, withMargin(page, source.margin))
		})
		if err != nil {
			return result, err
		}
	}
	return result, target.SetRole(ctx, store.RoleServing)
}

func openSource(ctx context.Context, name string) (source, error) {
	if _, err := os.Stat(name); err != nil && strings.Contains(name, "@") {
		remote, err := openRemote(name)
		if err != nil {
			return source{}, err
		}
		return source{remote, DefaultRemoteMargin, remote.Close}, nil
	}
	dir, err := openExistingDirectory(ctx, name)
	if err != nil {
		return source{}, err
	}
	return source{dir.store, 0, dir.close}, nil
}

func commonIdentity(ctx context.Context, sources []source) (identity store.Identity, err error) {
	for i, source := range sources {
		found, err := source.store.Describe(ctx)
		switch {
		case err != nil:
			return identity, fmt.Errorf("source %d: %w", i+1, err)
		case found.Role == store.RoleNone:
			return identity, fmt.Errorf("source %d is empty", i+1)
		case i > 0 && found.ID != identity.ID:
			return identity, fmt.Errorf("the sources belong to different stores, %s and %s", identity.ID, found.ID)
		}
		identity = found.Identity
	}
	return identity, nil
}

func openTarget(ctx context.Context, options Options, id string) (*store.Store, func() error, error) {
	if options.MySQL != "" {
		target, err := store.OpenMySQL(options.MySQL, options.Store)
		if err != nil {
			return nil, nil, fmt.Errorf("--mysql: %w", err)
		}
		return target, target.Close, nil
	}
	if remembered, err := rememberedID(options.DataDir); err != nil {
		return nil, nil, err
	} else if remembered != "" && remembered != id {
		return nil, nil, fmt.Errorf("%s belongs to the store %s, not %s: recover into a new --data-dir", options.DataDir, remembered, id)
	}
	dir, err := openDirectory(ctx, options.DataDir, options.Store)
	if err != nil {
		return nil, nil, err
	}
	return dir.store, dir.close, nil
}

// prepareTarget leaves a new store unable to serve until the recovery is whole.
func prepareTarget(ctx context.Context, target *store.Store, identity store.Identity) error {
	found, err := target.Describe(ctx)
	if err == nil && found.Role == store.RoleNone {
		found, err = target.Create(ctx, identity, store.RoleFilling)
	}
	switch {
	case err != nil:
		return err
	case found.ID != identity.ID:
		return fmt.Errorf("the target holds the store %s, not %s: recover into an empty one", found.ID, identity.ID)
	case found.Role != store.RoleServing && found.Role != store.RoleFilling:
		return errors.New("the target is a mirror: name it with --from, and recover into an empty store")
	}
	return target.Migrate(ctx, found)
}

// withMargin skips numbers of sequences. Ceilings need none, because their time passes by itself.
func withMargin(marks []backends.Mark, margin int64) []backends.Mark {
	for i := range marks {
		mark := &marks[i]
		_, isKey := mark.ID.Under(backends.KeyMarks)
		_, isPeriod := mark.ID.Under(backends.PeriodMarks)
		if isPeriod || isKey && mark.Definition != backends.PoolDefinition {
			mark.Value = min(mark.Value, math.MaxInt64-margin) + margin
		}
	}
	return marks
}
