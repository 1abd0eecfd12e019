package store

import (
	"context"
	"crypto/rand"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"idmint/backends"
)

// Identity is fixed when a store is made. Its mirrors and copies share it.
type Identity struct {
	ID   string        `json:"id"`
	Lane backends.Lane `json:"lane"`
}

// NewIdentity returns the identity of a store that does not exist yet.
func NewIdentity(lane backends.Lane) Identity { return Identity{RandomID(), lane} }

// RandomID returns a name that no other store or node has.
func RandomID() string { return strings.ToLower(rand.Text()[:16]) }

// Role says what a database is for. Only one database of an identity ever serves.
type Role string

// The roles.
const (
	RoleNone    Role = ""        // the database is empty
	RoleServing Role = "serving" // the store itself
	RoleMirror  Role = "mirror"  // follows the store
	RoleFilling Role = "filling" // the target of a copy or a recovery that has not finished
	RoleSealed  Role = "sealed"  // the source of a copy that has not finished
)

// Description is what a database says of itself.
type Description struct {
	Identity
	Role     Role
	Revision int64
	version  int64
}

var (
	// ErrTooNew refuses a schema that a later release has marked as beyond this one.
	ErrTooNew = errors.New("the store was upgraded by a later release of idmint, and this one cannot use it: upgrade this node")

	errPartial = backends.Unavailable(errors.New("the store's tables are incomplete: " +
		"let the restore finish, or rebuild it in an empty database with `idmint store recover`"))
)

// Describe reads the description and changes nothing.
func (s *Store) Describe(ctx context.Context) (Description, error) {
	var d Description
	var oldestReader int64
	err := s.Query(ctx, "SELECT version, oldest_reader, role FROM idmint_format", func(rows *sql.Rows) error {
		return rows.Scan(&d.version, &oldestReader, (*string)(&d.Role))
	})
	if err = ignoreMissingTable(err); err != nil {
		return d, err
	}
	if oldestReader > int64(len(migrations)) {
		return d, ErrTooNew
	}
	marks, err := s.Read(ctx, backends.StoreMark)
	if err = ignoreMissingTable(err); err != nil {
		return d, err
	}
	// Both rows are made in one commit. Half a store must not pass for an empty one.
	identified := len(marks) == 1 && marks[0].Exists()
	if identified != (d.Role != RoleNone) {
		return d, errPartial
	}
	if !identified {
		return d, nil
	}
	d.Revision = marks[0].Value
	if err := json.Unmarshal([]byte(marks[0].Definition), &d.Identity); err != nil {
		return d, fmt.Errorf("the store's identity is damaged: %w", err)
	}
	s.health.change(func(h *Health) { h.ID = d.ID })
	return d, nil
}

func ignoreMissingTable(err error) error {
	if cause, _ := causeOf(err); cause == causeMissingTable {
		return nil
	}
	return err
}

// Create makes an empty database a store, and returns its description.
// If another node was first, that is the other node's.
func (s *Store) Create(ctx context.Context, identity Identity, role Role) (Description, error) {
	definition, err := json.Marshal(identity)
	if err != nil {
		return Description{}, err
	}
	for _, m := range migrations {
		if err := s.runStatements(ctx, m); err != nil {
			return Description{}, err
		}
	}
	err = s.UpdateBulk(ctx, func(tx *Tx) error {
		marks, err := tx.Lock(backends.StoreMark)
		if err != nil || marks[0].Exists() {
			return err
		}
		marks[0].Definition = string(definition)
		marks[0].Save(backends.MirrorSoon)
		_, err = tx.Exec("INSERT INTO idmint_format (id, version, oldest_reader, role) VALUES (1, ?, ?, ?)",
			Int(int64(len(migrations))), Int(migrations[len(migrations)-1].oldestReader), Text(string(role)))
		return err
	})
	if err != nil {
		return Description{}, err
	}
	return s.Describe(ctx)
}

// Migrate brings the schema of the store that d describes up to this release's.
func (s *Store) Migrate(ctx context.Context, d Description) error {
	for version := d.version; version < int64(len(migrations)); version++ {
		m := migrations[version]
		if err := s.runStatements(ctx, m); err != nil {
			return err
		}
		err := s.execAlone(ctx, "UPDATE idmint_format SET version = ?, oldest_reader = ? WHERE version = ?",
			Int(version+1), Int(m.oldestReader), Int(version))
		if err != nil {
			return err
		}
	}
	return nil
}

// SetRole changes what the database is for.
func (s *Store) SetRole(ctx context.Context, role Role) error {
	return s.execAlone(ctx, "UPDATE idmint_format SET role = ? WHERE id = 1", Text(string(role)))
}

func (s *Store) runStatements(ctx context.Context, m migration) error {
	for _, statement := range m.statements(s.dialect) {
		if err := s.execAlone(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) execAlone(ctx context.Context, statement string, args ...Value) error {
	return s.UpdateBulk(ctx, func(tx *Tx) error {
		_, err := tx.Exec(statement, args...)
		return err
	})
}
