package mirror

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gofrs/flock"

	"idmint/backends/store"
)

const (
	filePrefix   = "idmint."
	databaseFile = filePrefix + "db"
	lockFile     = filePrefix + "lock"
	// idFile outlives a database file that was deleted, so that the node does not count from 1 again.
	idFile = filePrefix + "store-id"
)

// directory is a data directory. Its database is the embedded store, or the mirror of a shared one.
type directory struct {
	path  string
	store *store.Store
	lock  *flock.Flock
}

// openDirectory makes the directory if need be, and keeps other processes out of it.
func openDirectory(ctx context.Context, path string, options store.Options) (*directory, error) {
	if err := makePrivate(path); err != nil {
		return nil, fmt.Errorf("the data directory: %w", err)
	}
	lock := flock.New(filepath.Join(path, lockFile), flock.SetPermissions(0o600))
	if locked, err := lock.TryLock(); err != nil {
		return nil, fmt.Errorf("the data directory: %w", err)
	} else if !locked {
		return nil, fmt.Errorf("the data directory %s is in use by another idmint: stop that, or give this one its own --data-dir", path)
	}
	s, err := store.OpenSQLite(ctx, filepath.Join(path, databaseFile), options)
	if err != nil {
		return nil, errors.Join(err, lock.Unlock())
	}
	return &directory{path, s, lock}, nil
}

// openExistingDirectory is openDirectory for a source, where a mistyped path must not become a new one.
func openExistingDirectory(ctx context.Context, path string) (*directory, error) {
	if _, err := os.Stat(filepath.Join(path, databaseFile)); err != nil {
		return nil, fmt.Errorf("%s is no data directory of idmint: it has no %s", path, databaseFile)
	}
	return openDirectory(ctx, path, store.Options{})
}

// makePrivate leaves the mode of a directory that others use too. Our files in it are private anyway.
func makePrivate(path string) error {
	if err := os.MkdirAll(path, 0o700); err != nil {
		return err
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return err
	}
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	foreign := func(entry fs.DirEntry) bool { return !strings.HasPrefix(entry.Name(), filePrefix) }
	if info.Mode()&(fs.ModeSticky|fs.ModeSetgid) != 0 || info.Mode().Perm()&0o077 == 0 || slices.ContainsFunc(entries, foreign) {
		return nil
	}
	if err := os.Chmod(path, 0o700); !errors.Is(err, fs.ErrPermission) { //nolint:gosec // a directory
		return err
	}
	return nil // a volume that belongs to another user
}

func (d *directory) close() error { return errors.Join(d.store.Close(), d.lock.Unlock()) }

// rememberedID returns the ID of the store that the directory at path has been used with, if any.
func rememberedID(path string) (string, error) {
	content, err := os.ReadFile(filepath.Join(path, idFile)) //nolint:gosec // the operator's own path
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return strings.TrimSpace(string(content)), err
}

func (d *directory) remember(id string) error {
	if known, err := rememberedID(d.path); err != nil || known == id {
		return err
	}
	return os.WriteFile(filepath.Join(d.path, idFile), []byte(id+"\n"), 0o600)
}
