package codefile

import (
	"encoding/csv"
	"io"
)

// Entry is one row of an export.
type Entry struct{ Serial, Code, State, Owner string }

// Writer writes an export: CSV that a spreadsheet does not evaluate and that Read reads back.
type Writer struct{ csv *csv.Writer }

// NewWriter starts an export with its header.
func NewWriter(file io.Writer) (*Writer, error) {
	w := &Writer{csv.NewWriter(file)}
	return w, w.Write(Entry{"serial", defaultColumn, "state", "owner"})
}

// Write adds a row.
func (w *Writer) Write(e Entry) error {
	if codeNeedsApostrophe(e.Code) {
		e.Code = "'" + e.Code
	}
	if needsApostrophe(e.Owner) {
		e.Owner = "'" + e.Owner
	}
	return w.csv.Write([]string{e.Serial, e.Code, e.State, e.Owner})
}

// Flush writes the rows that are still buffered.
func (w *Writer) Flush() error {
	w.csv.Flush()
	return w.csv.Error()
}
