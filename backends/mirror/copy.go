package mirror

import (
	"context"
	"errors"
	"fmt"

	"idmint/backends/store"
)

// Copy moves the embedded store in the data directory into an empty MySQL database,
// and leaves the directory as its mirror.
//
// The source is sealed before the target is opened, so at most one of them can
// serve wherever a copy is cut short, and running it again completes it.
func Copy(ctx context.Context, options Options) (store.Identity, error) {
	dir, err := openExistingDirectory(ctx, options.DataDir)
	if err != nil {
		return store.Identity{}, err
	}
	defer dir.close() //nolint:errcheck // all is committed
	target, err := store.OpenMySQL(options.MySQL, options.Store)
	if err != nil {
		return store.Identity{}, fmt.Errorf("--mysql: %w", err)
	}
	defer target.Close() //nolint:errcheck // all is committed

	from, err := dir.store.Describe(ctx)
	if err != nil {
		return from.Identity, err
	}
	if err := dir.store.Migrate(ctx, from); err != nil {
		return from.Identity, err
	}
	return from.Identity, move(ctx, dir.store, from, target)
}

func move(ctx context.Context, source *store.Store, from store.Description, target *store.Store) error {
	to, err := target.Describe(ctx)
	if err == nil && from.Role == store.RoleServing && to.Role == store.RoleNone {
		to, err = target.Create(ctx, from.Identity, store.RoleFilling)
	}
	switch {
	case err != nil:
		return err
	case from.Role == store.RoleSealed && to.ID == from.ID && to.Role != store.RoleMirror:
		// Only the last steps are left.
	case from.Role != store.RoleServing:
		return errors.New("the data directory holds no embedded store to copy: it is sealed, or was never used")
	case to.ID != from.ID || to.Role != store.RoleFilling:
		return fmt.Errorf("the target is not empty: it holds the store %s; copy into a new database", to.ID)
	default:
		if err := source.CopyTo(ctx, target); err != nil {
			return err
		}
		if err := source.SetRole(ctx, store.RoleSealed); err != nil {
			return err
		}
	}
	if err := target.SetRole(ctx, store.RoleServing); err != nil {
		return err
	}
	return source.SetRole(ctx, store.RoleMirror)
}
