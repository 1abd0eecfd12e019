package store

import (
	"context"
	"database/sql"
	"maps"
	"slices"
	"time"

	"idmint/backends"
)

// lockedMark is a mark inside a transaction, beside what the store holds.
type lockedMark struct {
	backends.Mark
	stored  backends.Mark
	listing int64
}

// Lock returns the marks in the order asked for, locking their rows in the order of their IDs.
// Those on which Save was called are written at the commit.
//
// A missing row cannot be locked. If another transaction inserts it first, this one runs again.
func (tx *Tx) Lock(ids ...backends.MarkID) ([]*backends.Mark, error) { return tx.lock(ids, true) }

func (tx *Tx) lock(ids []backends.MarkID, verify bool) ([]*backends.Mark, error) {
	if tx.locked == nil {
		tx.locked = make(map[backends.MarkID]*lockedMark, len(ids))
	}
	marks := make([]*backends.Mark, len(ids))
	var fresh []*backends.Mark
	var names []backends.MarkID
	for i, id := range ids {
		entry, ok := tx.locked[id]
		if !ok {
			entry = &lockedMark{Mark: backends.Mark{ID: id}}
			tx.locked[id] = entry
			fresh, names = append(fresh, &entry.Mark), append(names, id)
		}
		marks[i] = &entry.Mark
	}
	slices.Sort(names)
	dialect := tx.store.dialect
	err := tx.QueryIn(selectMarks+dialect.ByPrimaryKey+" WHERE name IN ", markNames(names), dialect.ForUpdate,
		func(rows *sql.Rows) error {
			mark, listing, err := scanMark(rows)
			if err == nil {
				*tx.locked[mark.ID] = lockedMark{mark, mark, listing}
			}
			return err
		})
	if err != nil {
		return nil, err
	}
	tx.missed = tx.missed || slices.ContainsFunc(fresh, func(m *backends.Mark) bool { return !m.Exists() })
	if verify {
		err = tx.store.guard.Verify(tx.ctx, fresh)
	}
	return marks, err
}

// Saved returns the marks that the transaction writes: those that it gives back, and the rest.
func (tx *Tx) Saved() (lowered, raised []backends.Mark) {
	for _, entry := range tx.saved {
		if entry.stored.Exists() && entry.Value < entry.stored.Value {
			lowered = append(lowered, entry.Mark)
		} else {
			raised = append(raised, entry.Mark)
		}
	}
	return lowered, raised
}

func (tx *Tx) writeMarks() (backends.Urgency, error) {
	urgency := backends.Unchanged
	var created, redefined, moved []Value
	for _, id := range slices.Sorted(maps.Keys(tx.locked)) {
		entry := tx.locked[id]
		if entry.Written == backends.Unchanged {
			continue
		}
		urgency, tx.saved = max(urgency, entry.Written), append(tx.saved, entry)
		switch was := &entry.stored; {
		case !was.Exists():
			created = appendMark(created, &entry.Mark, tx.store.listing(entry))
		case entry.Definition != was.Definition || entry.Revision != was.Revision || entry.Listed != was.Listed:
			redefined = appendMark(redefined, &entry.Mark, tx.store.listing(entry))
		default:
			moved = append(moved, Text(string(id)), Int(entry.Value), Int(entry.Issued), Int(entry.Token))
		}
	}
	if _, err := tx.ExecRows(insertMarks, markColumnCount, created, ""); err != nil {
		return urgency, err
	}
	if err := tx.overwriteMarks(redefined); err != nil {
		return urgency, err
	}
	_, err := tx.ExecRows("INSERT INTO idmint_marks (name, mark, issued, token) VALUES ", 4, moved,
		tx.store.dialect.Upsert("name", "mark", "issued", "token"))
	return urgency, err
}

func (tx *Tx) overwriteMarks(values []Value) error {
	if len(values) == 0 {
		return nil
	}
	_, err := tx.ExecRows(insertMarks, markColumnCount, values,
		tx.store.dialect.Upsert("name", "mark", "issued", "token", "revision", "listed", "definition"))
	return err
}

func appendMark(values []Value, mark *backends.Mark, listing int64) []Value {
	return append(values, Text(string(mark.ID)), Int(mark.Value), Int(mark.Issued), Int(mark.Token),
		Int(mark.Revision), Int(listing), Text(mark.Definition))
}

// listing returns the key's place in SCAN: zero if hidden, else about when it was first listed,
// in microseconds. So a cursor is a number that any node understands, and the index only grows at its end.
func (d *database) listing(entry *lockedMark) int64 {
	switch {
	case !entry.Listed:
		return 0
	case entry.listing != 0:
		return entry.listing
	}
	for {
		last := d.lastListing.Load()
		if next := max(last+1, time.Now().UnixMicro()); d.lastListing.CompareAndSwap(last, next) {
			return next
		}
	}
}

// Overwrite stores the marks as they are. It is for a mirror with one writer. Nobody scans
// that, so a listed key gets a negative listing, which costs no index entry.
func (s *Store) Overwrite(ctx context.Context, marks []backends.Mark) error {
	values := make([]Value, 0, len(marks)*markColumnCount)
	for i := range marks {
		values = appendMark(values, &marks[i], -flag(marks[i].Listed).number)
	}
	return s.UpdateBulk(ctx, func(tx *Tx) error { return tx.overwriteMarks(values) })
}

// Delete removes marks that nothing can ever be issued from again.
func (tx *Tx) Delete(ids ...backends.MarkID) error {
	for _, name := range markNames(ids) {
		if _, err := tx.Exec("DELETE FROM idmint_marks WHERE name = ?", name); err != nil {
			return err
		}
	}
	return nil
}

// Advance sets a mark to value without reading it, and reports whether it was there and at least floor.
func (tx *Tx) Advance(id backends.MarkID, floor, value int64) (bool, error) {
	matched, err := tx.Exec("UPDATE idmint_marks SET mark = ? WHERE name = ? AND mark >= ?",
		Int(value), Text(string(id)), Int(floor))
	return matched == 1, err
}
