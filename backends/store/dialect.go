package store

import (
	"iter"
	"strings"
)

// Dialect holds the clauses in which MySQL and SQLite differ.
type Dialect struct {
	ForUpdate    string // follows a SELECT, with its leading space
	InsertIgnore string // stands for INSERT, up to and without INTO
	NowMillis    string // the store's clock, in Unix milliseconds
	ByPrimaryKey string // follows a table's name, so that a locking read touches only the rows it names

	name         string
	shared       bool
	statementLen int // rows in one statement
	onDuplicate  func(key string) string
	newValue     func(column string) string
	create       func(table) []string
	explain      func(error) *failure
}

// Upsert returns the clause that makes an INSERT overwrite columns when the primary key exists.
func (d *Dialect) Upsert(key string, columns ...string) string {
	assignments := make([]string, len(columns))
	for i, column := range columns {
		assignments[i] = column + " = " + d.newValue(column)
	}
	return d.onDuplicate(key) + strings.Join(assignments, ", ")
}

// Placeholders returns "(?,?),(?,?)" for two rows of two columns.
func Placeholders(rows, columns int) string {
	row := ",(?" + strings.Repeat(",?", columns-1) + ")"
	return strings.Repeat(row, rows)[1:]
}

// statementBytes keeps a statement under 1 MiB even if every byte needs an escape.
const statementBytes = 400 << 10

// statements cuts the values of rows, each of so many columns, into pieces that fit one statement.
func (d *Dialect) statements(values []Value, columns int) iter.Seq[[]Value] {
	return func(yield func([]Value) bool) {
		start, size := 0, 0
		for end := columns; end <= len(values); end += columns {
			for _, value := range values[end-columns : end] {
				size += value.size()
			}
			if end == len(values) || end-start == d.statementLen*columns || size >= statementBytes {
				if !yield(values[start:end]) {
					return
				}
				start, size = end, 0
			}
		}
	}
}
