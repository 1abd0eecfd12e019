package store

import "slices"

// table is written in the types that both databases accept.
type table struct {
	name     string
	columns  string // with the primary key
	indexes  []string
	sparse   []string // columns whose rows are looked for only above zero, so SQLite indexes no others
	wideRows bool     // rows of many kilobytes, which SQLite keeps better apart from the key
}

var formatTable = table{
	name: "idmint_format",
	columns: "id BIGINT NOT NULL, version BIGINT NOT NULL, oldest_reader BIGINT NOT NULL, " +
		"role VARBINARY(16) NOT NULL, PRIMARY KEY (id)",
}

var heartbeatsTable = table{
	name: "idmint_heartbeats",
	columns: "id VARBINARY(32) NOT NULL, address VARBINARY(1024) NOT NULL, workers VARBINARY(4096) NOT NULL, " +
		"started_ms BIGINT NOT NULL, seen_ms BIGINT NOT NULL, clock_offset_ms BIGINT NOT NULL, " +
		"revision BIGINT NOT NULL, repairing BIGINT NOT NULL, PRIMARY KEY (id)",
}

// marksTable holds everything that must not go back, beside the counters that show when it
// did, so that no restore can rewind one without the other. Its name sorts last: a dump
// restores it last, and the repair that follows is not undone.
var marksTable = table{
	name: "idmint_marks",
	columns: "name VARBINARY(600) NOT NULL, mark BIGINT NOT NULL, issued BIGINT NOT NULL, token BIGINT NOT NULL, " +
		"revision BIGINT NOT NULL DEFAULT 0, listed BIGINT NOT NULL DEFAULT 0, " +
		"definition VARBINARY(2048) NOT NULL DEFAULT '', PRIMARY KEY (name)",
	sparse: []string{"revision", "listed"},
}

func allTables() []table {
	return slices.Concat(couponTables, []table{formatTable, heartbeatsTable, marksTable})
}

// migration leads from one version of the schema to the next. Several nodes may run
// it at once, or one may die in it, so each statement must be safe to run again.
type migration struct {
	statements func(*Dialect) []string
	// oldestReader is the oldest version whose binaries can still use the result.
	oldestReader int64
}

// migrations[i] leads to version i+1. Released entries never change.
var migrations = []migration{{
	statements: func(d *Dialect) (statements []string) {
		for _, t := range allTables() {
			statements = append(statements, d.create(t)...)
		}
		return append(statements, couponEndRows(d)...)
	},
	oldestReader: 1,
}}
