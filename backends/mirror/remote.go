package mirror

import (
	"context"
	"fmt"

	"idmint/backends"
	"idmint/backends/store"
)

// remote is a mirror on another MySQL server. Several nodes may share it, so its marks only rise.
type remote struct {
	*backlog
	store  *store.Store
	source *store.Store // the data directory's database
	seeded bool
}

func newRemote(dsn string, source *store.Store) (*remote, error) {
	target, err := openRemote(dsn)
	if err != nil {
		return nil, err
	}
	write := func(ctx context.Context, marks []backends.Mark) error { return Raise(ctx, target, marks) }
	return &remote{backlog: newBacklog(write), store: target, source: source}, nil
}

// openRemote takes a lossy server: recovery from a remote mirror adds a margin anyway.
func openRemote(dsn string) (*store.Store, error) {
	target, err := store.OpenMySQL(dsn, store.Options{AllowLossy: true})
	if err != nil {
		return nil, fmt.Errorf("the mirror: %w", err)
	}
	return target, nil
}

// flush sends everything that the data directory knows after a start or a failure, and else the backlog.
func (r *remote) flush(ctx context.Context) error {
	if !r.seeded {
		local, err := r.source.Describe(ctx)
		if err != nil {
			return err
		}
		if err := adoptAsMirror(ctx, r.store, local.Identity); err != nil {
			return err
		}
		if err := r.source.Walk(ctx, "", func(page []backends.Mark) error { return r.write(ctx, page) }); err != nil {
			return err
		}
	}
	err := r.backlog.flush(ctx)
	r.seeded = err == nil || ctx.Err() != nil
	return err
}

// describeRemote returns what the remote mirror follows, and changes nothing. Without one, that is no store.
func describeRemote(ctx context.Context, dsn string) (store.Description, error) {
	if dsn == "" {
		return store.Description{Role: store.RoleNone}, nil
	}
	target, err := openRemote(dsn)
	if err != nil {
		return store.Description{}, err
	}
	defer target.Close() //nolint:errcheck // only read
	return target.Describe(ctx)
}

func checkRemote(ctx context.Context, dsn string, identity store.Identity) error {
	found, err := describeRemote(ctx, dsn)
	if err == nil && found.Role != store.RoleNone {
		err = checkMirror(found, identity)
	}
	if err != nil {
		return fmt.Errorf("--mirror-mysql: %w", err)
	}
	return nil
}
