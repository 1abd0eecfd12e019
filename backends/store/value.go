package store

import (
	"bytes"
	"database/sql"
	"fmt"
)

// Value is an argument of a statement.
//
// Text is always bound as bytes: both databases then compare it exactly, whatever it holds.
type Value struct {
	number int64
	bytes  []byte // nil for a number
}

// Int is a number.
func Int(n int64) Value { return Value{number: n} }

// Text is the bytes of s.
func Text(s string) Value { return Bytes([]byte(s)) }

// Bytes is b, which must not change before the statement has run.
func Bytes(b []byte) Value {
	if b == nil {
		b = []byte{}
	}
	return Value{bytes: b}
}

func flag(set bool) Value {
	if set {
		return Int(1)
	}
	return Int(0)
}

func (v Value) size() int { return len(v.bytes) + len("-9223372036854775807")/2 }

// bind converts to the form that database/sql takes.
func bind(values []Value) []any {
	args := make([]any, len(values))
	for i, value := range values {
		if value.bytes != nil {
			args[i] = value.bytes
		} else {
			args[i] = value.number
		}
	}
	return args
}

// Scan implements sql.Scanner.
func (v *Value) Scan(source any) error {
	switch source := source.(type) {
	case int64:
		*v = Int(source)
	case []byte:
		*v = Bytes(bytes.Clone(source))
	case string:
		*v = Text(source)
	case nil: // SQLite's driver reads an empty blob so
		*v = Bytes(nil)
	default:
		return fmt.Errorf("a column holds a %T", source)
	}
	return nil
}

func scanValues(rows *sql.Rows, columns int) ([]Value, error) {
	values := make([]Value, columns)
	targets := make([]any, columns)
	for i := range values {
		targets[i] = &values[i]
	}
	return values, rows.Scan(targets...)
}
