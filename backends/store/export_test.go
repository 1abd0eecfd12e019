package store

import (
	"slices"
	"testing"
)

// PoolSize is how many connections may write at once.
const PoolSize = poolSize

// AddMigration makes this release one version later for the length of a test.
func AddMigration(t *testing.T, statement string, oldestReader int64) (undo func()) {
	released := migrations
	migrations = append(slices.Clip(released),
		migration{func(*Dialect) []string { return []string{statement} }, oldestReader})
	undo = func() { migrations = released }
	t.Cleanup(undo)
	return undo
}

// TableNames lists every table.
func TableNames() (names []string) {
	for _, t := range allTables() {
		names = append(names, t.name)
	}
	return names
}
