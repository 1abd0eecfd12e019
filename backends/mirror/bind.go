package mirror

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"idmint/backends/store"
)

// Bind makes sure that the store is the one this node belongs to, and returns its description.
// It creates the store only if nothing says that there should already be one.
// An error of kind TRYAGAIN may pass; any other needs the operator.
func (s *Stores) Bind(ctx context.Context) (store.Description, error) {
	local, err := s.dir.store.Describe(ctx)
	if err != nil {
		return local, err
	}
	found, err := s.options.identify(ctx, local, s.serving)
	if err != nil {
		return found, err
	}
	if err := s.serving.Migrate(ctx, found); err != nil {
		return found, err
	}
	if s.local != nil {
		if err := adoptAsMirror(ctx, s.dir.store, found.Identity); err != nil {
			return found, err
		}
	}
	if err := s.dir.remember(found.ID); err != nil {
		return found, err
	}
	s.once.Do(func() { close(s.bound) })
	return found, nil
}

// identify returns the description of serving, which it creates if that is safe.
// local describes the data directory's database.
func (o *Options) identify(ctx context.Context, local store.Description, serving *store.Store) (store.Description, error) {
	expected, err := o.expectation(local)
	if err != nil {
		return local, err
	}
	found, err := serving.Describe(ctx)
	if err == nil && found.Role == store.RoleNone && expected.id == "" {
		// A mirror that is away holds up no start. One that follows a store shows that it was lost, or is just being made.
		if mirror, away := describeRemote(ctx, o.MirrorMySQL); away == nil && mirror.Role == store.RoleMirror {
			expected = expectation{mirror.ID, "--mirror-mysql"}
			found, err = serving.Describe(ctx)
		} else {
			found, err = serving.Create(ctx, store.NewIdentity(o.Lane), store.RoleServing)
		}
	}
	if err != nil {
		return found, err
	}
	if err := expected.verify(found); err != nil {
		return found, err
	}
	if !found.Lane.Same(o.Lane) {
		return found, fmt.Errorf("the store was made for lane %v, not %v, and a lane never changes: set --lane and --lane-block to match",
			found.Lane, o.Lane)
	}
	return found, nil
}

// expectation is the store that a node must find, and what says so.
type expectation struct{ id, source string }

func (o *Options) expectation(local store.Description) (expectation, error) {
	remembered, err := rememberedID(o.DataDir)
	if err != nil {
		return expectation{}, err
	}
	own := expectation{cmp.Or(local.ID, remembered), "the data directory " + o.DataDir}
	switch {
	case local.Role == store.RoleServing && o.MySQL != "":
		return own, fmt.Errorf("%s holds the embedded store %s, and MySQL would repeat its IDs: "+
			"move it there with `idmint store copy`, or use another --data-dir for an unrelated store", own.source, own.id)
	case local.Role == store.RoleMirror && o.MySQL == "":
		return own, fmt.Errorf("%s belongs to the MySQL store %s and is sealed against serving: "+
			"start with --mysql, or rebuild a lost store in a new directory with `idmint store recover`", own.source, own.id)
	case local.Role == store.RoleSealed:
		return own, fmt.Errorf("%s is sealed by a copy that did not finish: run `idmint store copy` again", own.source)
	case o.ExpectID == "":
		return own, nil
	case own.id != "" && own.id != o.ExpectID:
		return own, fmt.Errorf("--expect-store names %s, but %s belongs to the store %s", o.ExpectID, own.source, own.id)
	}
	return expectation{o.ExpectID, "--expect-store"}, nil
}

func (e expectation) verify(found store.Description) error {
	switch {
	case found.Role == store.RoleNone:
		return fmt.Errorf("%s expects the store %s, but the store is empty and would count from 1 again: "+
			"correct the settings, restore a backup, or rebuild it with `idmint store recover`; "+
			"to start afresh on purpose, use a new --data-dir without --expect-store or an old mirror", e.source, e.id)
	case e.id != "" && found.ID != e.id:
		return fmt.Errorf("%s expects the store %s, but found another, %s: "+
			"correct --mysql, or use a new --data-dir and that ID to join it on purpose", e.source, e.id, found.ID)
	case found.Role == store.RoleFilling:
		return errors.New("a `store copy` or `store recover` into this store did not finish: run it again")
	case found.Role != store.RoleServing:
		return errors.New("this database is a mirror and never serves: rebuild a store from it with `idmint store recover`")
	}
	return nil
}

// adoptAsMirror makes an empty database a mirror of the store, and refuses one that is anything else.
func adoptAsMirror(ctx context.Context, mirror *store.Store, identity store.Identity) error {
	found, err := mirror.Describe(ctx)
	if err == nil && found.Role == store.RoleNone {
		found, err = mirror.Create(ctx, identity, store.RoleMirror)
	}
	if err == nil {
		err = checkMirror(found, identity)
	}
	if err != nil {
		return err
	}
	return mirror.Migrate(ctx, found)
}

func checkMirror(found store.Description, identity store.Identity) error {
	switch {
	case found.Role != store.RoleMirror:
		return errors.New("the mirror's database is a store itself: give the mirror an empty database")
	case found.ID != identity.ID:
		return fmt.Errorf("the mirror follows the store %s, not %s: give it an empty database", found.ID, identity.ID)
	}
	return nil
}

// Check does what a starting node does to find its store, beside a running node if need be.
// Beside MySQL it makes nothing in the data directory.
func Check(ctx context.Context, options Options) (found store.Description, err error) {
	var serving *store.Store
	path := filepath.Join(options.DataDir, databaseFile)
	if _, err := os.Stat(path); err == nil {
		if serving, err = store.OpenSQLite(ctx, path, options.Store); err != nil {
			return found, err
		}
		defer serving.Close() //nolint:errcheck // only read
		if found, err = serving.Describe(ctx); err != nil {
			return found, err
		}
	} else if !errors.Is(err, os.ErrNotExist) {
		return found, err
	}
	if options.MySQL != "" {
		if serving, err = store.OpenMySQL(options.MySQL, options.Store); err != nil {
			return found, fmt.Errorf("--mysql: %w", err)
		}
		defer serving.Close() //nolint:errcheck // all is committed
	} else if found.Role == store.RoleNone {
		if found, err = createEmbedded(ctx, options); err != nil {
			return found, err
		}
		return found, checkRemote(ctx, options.MirrorMySQL, found.Identity)
	}
	if found, err = options.identify(ctx, found, serving); err != nil {
		return found, err
	}
	return found, checkRemote(ctx, options.MirrorMySQL, found.Identity)
}

func createEmbedded(ctx context.Context, options Options) (store.Description, error) {
	s, err := Open(ctx, options)
	if err != nil {
		return store.Description{}, err
	}
	found, err := s.Bind(ctx)
	return found, errors.Join(err, s.Close())
}
