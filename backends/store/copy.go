package store

import (
	"context"
	"database/sql"
	"strings"
)

// copyBytes is about how much one transaction of a copy carries.
const copyBytes = 4 << 20

// CopyTo replaces the marks and coupons of target with this store's. Neither may be serving.
func (s *Store) CopyTo(ctx context.Context, target *Store) error {
	for _, t := range couponTables {
		if err := s.copyTable(ctx, target, t.name, ""); err != nil {
			return err
		}
	}
	return s.copyTable(ctx, target, marksTable.name, " WHERE name < '~'") // the target keeps its identity
}

func (s *Store) copyTable(ctx context.Context, target *Store, name, keep string) error {
	if err := target.execAlone(ctx, "DELETE FROM "+name+keep); err != nil {
		return err
	}
	var columns []string
	var values []Value
	size := 0
	flush := func() error {
		defer func() { values, size = values[:0], 0 }()
		return target.UpdateBulk(ctx, func(tx *Tx) error {
			_, err := tx.ExecRows("INSERT INTO "+name+" ("+strings.Join(columns, ", ")+") VALUES ", len(columns), values,
				target.dialect.Upsert(columns[0], columns[1:]...))
			return err
		})
	}
	rows, err := s.reader.QueryContext(ctx, "SELECT * FROM "+name) //nolint:gosec // one of our own tables
	err = s.eachRow(rows, err, func(rows *sql.Rows) (err error) {
		if columns == nil {
			if columns, err = rows.Columns(); err != nil {
				return err
			}
		}
		row, err := scanValues(rows, len(columns))
		for _, value := range row {
			size += value.size()
		}
		if values = append(values, row...); err != nil || size < copyBytes {
			return err
		}
		return flush()
	})
	if err != nil || len(values) == 0 {
		return err
	}
	return flush()
}
