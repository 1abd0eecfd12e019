package store

import (
	"context"
	"database/sql"
	"math"
	"slices"

	"idmint/backends"
)

const (
	markColumns     = "name, mark, issued, token, revision, listed, definition"
	markColumnCount = 7
	selectMarks     = "SELECT " + markColumns + " FROM idmint_marks"
	insertMarks     = "INSERT INTO idmint_marks (" + markColumns + ") VALUES "

	// PageLen is how many marks one page of a long listing holds.
	PageLen = 2048
)

func scanMark(rows *sql.Rows) (mark backends.Mark, listing int64, err error) {
	err = rows.Scan((*string)(&mark.ID), &mark.Value, &mark.Issued, &mark.Token, &mark.Revision, &listing, &mark.Definition)
	mark.Listed = listing != 0
	return mark, listing, err
}

func markNames(ids []backends.MarkID) []Value {
	names := make([]Value, len(ids))
	for i, id := range ids {
		names[i] = Text(string(id))
	}
	return names
}

// selectWhere also returns the listing of the last mark.
func (s *Store) selectWhere(ctx context.Context, condition string, args ...Value) (marks []backends.Mark, listing int64, err error) {
	err = s.Query(ctx, selectMarks+" WHERE "+condition, func(rows *sql.Rows) (err error) {
		var mark backends.Mark
		mark, listing, err = scanMark(rows)
		marks = append(marks, mark)
		return err
	}, args...)
	return marks, listing, err
}

// Read returns the marks in the order asked for. One that is not stored has only its ID.
func (s *Store) Read(ctx context.Context, ids ...backends.MarkID) ([]backends.Mark, error) {
	found, names := make(map[backends.MarkID]backends.Mark, len(ids)), markNames(ids)
	mayBePartial := s.Shared() && len(ids) > 0 && !slices.Contains(ids, backends.StoreMark)
	if mayBePartial {
		names = slices.Insert(names, 0, Text(string(backends.StoreMark)))
	}
	err := s.QueryIn(ctx, selectMarks+" WHERE name IN ", names, "", func(rows *sql.Rows) error {
		mark, _, err := scanMark(rows)
		found[mark.ID] = mark
		return err
	})
	if err != nil {
		return nil, err
	}
	if _, whole := found[backends.StoreMark]; mayBePartial && !whole {
		return nil, errPartial
	}
	marks := make([]backends.Mark, len(ids))
	for i, id := range ids {
		marks[i] = found[id]
		marks[i].ID = id
	}
	return marks, nil
}

// List returns the marks whose IDs start with prefix, in order.
func (s *Store) List(ctx context.Context, prefix backends.MarkID) (marks []backends.Mark, err error) {
	err = s.Walk(ctx, prefix, func(page []backends.Mark) error {
		marks = append(marks, page...)
		return nil
	})
	return marks, err
}

// Walk is List a page at a time, with no query open while visit runs.
func (s *Store) Walk(ctx context.Context, prefix backends.MarkID, visit func([]backends.Mark) error) error {
	from, end := string(prefix), pastPrefix(string(prefix))
	for {
		page, _, err := s.selectWhere(ctx, "name >= ? AND name < ? ORDER BY name LIMIT ?", Text(from), Text(end), Int(PageLen))
		if err != nil || len(page) == 0 {
			return err
		}
		from = string(page[len(page)-1].ID) + "\x00"
		if err := visit(page); err != nil || len(page) < PageLen {
			return err
		}
	}
}

// pastPrefix returns the first name above all that start with prefix.
func pastPrefix(prefix string) string {
	for i := len(prefix) - 1; i >= 0; i-- {
		if prefix[i] != math.MaxUint8 {
			return prefix[:i] + string([]byte{prefix[i] + 1})
		}
	}
	return "\xff" // every ID starts with ASCII
}

// Keys returns about count listed keys from cursor on, and the next cursor, which is 0 at the end.
func (s *Store) Keys(ctx context.Context, cursor uint64, count int) ([]backends.Mark, uint64, error) {
	count = min(max(count, 1), 16*PageLen)
	after := int64(min(cursor, math.MaxInt64)) //nolint:gosec // clamped
	marks, last, err := s.selectWhere(ctx, "listed > ? AND listed > 0 ORDER BY listed, name LIMIT ?", Int(after), Int(int64(count)))
	if err != nil || len(marks) < count {
		return marks, 0, err
	}
	// Two nodes can list keys in the same microsecond.
	ties, _, err := s.selectWhere(ctx, "listed = ? AND listed > 0 AND name > ?", Int(last), Text(string(marks[count-1].ID)))
	return append(marks, ties...), uint64(last), err //nolint:gosec // a listing is positive
}

// CountKeys returns how many keys are listed.
func (s *Store) CountKeys(ctx context.Context) (count int64, err error) {
	err = s.Query(ctx, "SELECT COUNT(*) FROM idmint_marks WHERE listed > 0",
		func(rows *sql.Rows) error { return rows.Scan(&count) })
	return count, err
}

// Changes returns the next page of the marks that were redefined after a revision, in order.
func (s *Store) Changes(ctx context.Context, revision int64) ([]backends.Mark, error) {
	marks, _, err := s.selectWhere(ctx, "revision > ? AND revision > 0 ORDER BY revision LIMIT ?", Int(revision), Int(PageLen))
	return marks, err
}
