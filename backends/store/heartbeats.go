package store

import (
	"context"
	"database/sql"
	"time"
)

const maxWorkersBytes = 4096

// Heartbeat is a node's last report.
type Heartbeat struct {
	ID          string
	Address     string
	Workers     string
	Started     time.Time
	LastSeen    time.Time     // on the store's clock
	ClockOffset time.Duration // the node's clock minus the store's
	Revision    int64         // the node obeys every change up to this one
	Repairing   bool          // it is still raising marks after a rewind
}

// Now reads the store's clock.
func (s *Store) Now(ctx context.Context) (time.Time, error) {
	var millis int64
	err := s.Query(ctx, "SELECT "+s.dialect.NowMillis, func(rows *sql.Rows) error { return rows.Scan(&millis) })
	return time.UnixMilli(millis), err
}

// Heartbeats returns the report of every node that has not left, oldest node first.
func (s *Store) Heartbeats(ctx context.Context) (beats []Heartbeat, err error) {
	err = s.Query(ctx, "SELECT id, address, workers, started_ms, seen_ms, clock_offset_ms, revision, repairing "+
		"FROM idmint_heartbeats ORDER BY started_ms, id", func(rows *sql.Rows) error {
		var beat Heartbeat
		var started, seen, offset int64
		err := rows.Scan(&beat.ID, &beat.Address, &beat.Workers, &started, &seen, &offset, &beat.Revision, &beat.Repairing)
		beat.Started, beat.LastSeen = time.UnixMilli(started), time.UnixMilli(seen)
		beat.ClockOffset = time.Duration(offset) * time.Millisecond
		beats = append(beats, beat)
		return err
	})
	return beats, err
}

// Beat writes a node's report. The store supplies LastSeen.
func (tx *Tx) Beat(beat Heartbeat) error {
	dialect := tx.store.dialect
	_, err := tx.Exec("INSERT INTO idmint_heartbeats "+
		"(id, address, workers, started_ms, seen_ms, clock_offset_ms, revision, repairing) "+
		"VALUES (?, ?, ?, ?, "+dialect.NowMillis+", ?, ?, ?)"+
		dialect.Upsert("id", "workers", "seen_ms", "clock_offset_ms", "revision", "repairing"),
		Text(beat.ID), Text(beat.Address), Text(beat.Workers[:min(len(beat.Workers), maxWorkersBytes)]),
		Int(beat.Started.UnixMilli()), Int(beat.ClockOffset.Milliseconds()), Int(beat.Revision), flag(beat.Repairing))
	return err
}

// Forget removes the reports of nodes that are gone.
func (tx *Tx) Forget(nodes ...string) error {
	for _, id := range nodes {
		if _, err := tx.Exec("DELETE FROM idmint_heartbeats WHERE id = ?", Text(id)); err != nil {
			return err
		}
	}
	return nil
}
