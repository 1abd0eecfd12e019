package commands

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"idmint/backends"
	"idmint/coupon"
	"idmint/server"
)

var updateReference = flag.Bool("update", false, "rewrite the generated part of docs/commands.md")

const (
	referencePath  = "../docs/commands.md"
	generatedStart = "<!-- Generated from the command table: go test ./commands -run TestReference -update -->\n"
	generatedEnd   = "<!-- End of the generated part. -->\n"
)

// wholeTable has every family, and no backend.
func wholeTable() *Table {
	return NewTable(Settings{}, Counters(nil, nil), Sequences(nil), Snowflakes(nil), ObjectIDs(nil), UUIDs(nil), Cluster(nil, nil), Coupons(nil))
}

// leafRows returns the rows that can be called.
func leafRows(t *Table) (rows []*row) {
	for _, r := range t.rows {
		if r.subs == nil || r.Run != nil {
			rows = append(rows, r)
		}
		rows = append(rows, r.subs...)
	}
	return rows
}

func TestReferenceIsCurrent(t *testing.T) {
	page, err := os.ReadFile(referencePath)
	if err != nil {
		t.Fatal(err)
	}
	before, _, _ := strings.Cut(string(page), generatedStart)
	_, after, _ := strings.Cut(string(page), generatedEnd)
	rows := leafRows(wholeTable())
	want := before + generatedStart + commandTables(rows) + refusalTable(rows) + limitTable() + "\n" + generatedEnd + after
	if *updateReference {
		if err := os.WriteFile(referencePath, []byte(want), 0o600); err != nil { //nolint:gosec // a fixed path
			t.Fatal(err)
		}
	} else if string(page) != want {
		t.Fatal("docs/commands.md is stale; run: go test ./commands -run TestReference -update")
	}
}

func markdownTable(title string, header []string, rows [][]string) string {
	line := func(cells []string) string {
		for i := range cells {
			cells[i] = strings.ReplaceAll(cells[i], "|", `\|`)
		}
		return "| " + strings.Join(cells, " | ") + " |\n"
	}
	var text strings.Builder
	text.WriteString("\n## " + title + "\n\n" + line(header) + "|" + strings.Repeat(" --- |", len(header)) + "\n")
	for _, cells := range rows {
		text.WriteString(line(cells))
	}
	return text.String()
}

func commandTables(rows []*row) string {
	var text strings.Builder
	for _, group := range []Group{SequenceGroup, TimeGroup, CouponGroup, KeyGroup, ConnectionGroup, ServerGroup} {
		var lines [][]string
		for _, r := range rows {
			if r.Group == group && r.Name != "HELP" {
				lines = append(lines, []string{"`" + r.usage() + "`", string(r.Role), r.Summary, r.Reply})
			}
		}
		text.WriteString(markdownTable(string(group), []string{"Command", "Role", "Does", "Reply"}, lines))
	}
	return text.String()
}

func refusalTable(rows []*row) string {
	var lines [][]string
	for _, r := range rows {
		switch last := len(lines) - 1; {
		case r.Group != refusedGroup:
		case last >= 0 && lines[last][1] == r.Summary:
			lines[last][0] += ", `" + r.Name + "`"
		default:
			lines = append(lines, []string{"`" + r.Name + "`", r.Summary})
		}
	}
	return markdownTable(string(refusedGroup), []string{"Commands", "Why, and what to use"}, lines)
}

func limitTable() string {
	const closed = "a protocol error; the connection is closed"
	text := fmt.Sprintf
	return markdownTable("Limits", []string{"What", "Limit", "Past it"}, [][]string{
		{"key, owner, ref, client name", text("%d bytes", backends.MaxNameBytes), "an error"},
		{"coupon code", text("%d bytes", coupon.MaxCodeBytes), "an error"},
		{"`count` of one draw", text("%d", backends.MaxDraw), "an error"},
		{"`count` of one batch", text("%d", coupon.MaxBatch), "an error"},
		{"keys in memory", "`--max-keys`", "idle ones are evicted, and come back with their next draw"},
		{"pattern of SCAN, KEYS and CONFIG GET", text("%d bytes", maxPatternBytes), "an error"},
		{"one command", text("%d arguments, %d MiB", server.MaxArgs, server.MaxCommandBytes>>20), closed},
		{"one inline command", text("%d KiB", server.MaxInlineBytes>>10), closed},
		{"one command before AUTH", text("%d arguments, %d KiB", server.MaxStrangerArgs, server.MaxStrangerBytes>>10), closed},
		{"time for the TLS handshake and AUTH", server.DefaultAuthTime.String(), "the connection is closed"},
		{"one MULTI", text("%d MiB", maxQueueBytes>>20), "an error; EXEC runs nothing"},
		{
			"a connection's unread replies", text("%d MiB; %d KiB before AUTH", server.DefaultUnreadBytes>>20, server.MaxStrangerBytes>>10),
			"its commands wait while it reads; if it does not read, it is closed",
		},
		{"input, replies and MULTIs of all connections", text("%d GiB", server.DefaultBudgetBytes>>30), "the connection that holds the most is closed"},
		{"connections", text("%d (`--max-connections`)", server.DefaultConnections), "an error; the new connection is closed"},
	})
}
