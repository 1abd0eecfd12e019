package lanes

import (
	"errors"
	"slices"
	"strconv"
	"time"

	"idmint/backends"
)

// Command is what a node sends its peers, with the cursor of their last Report.
const Command = "LANE.POSITIONS"

const headFields, positionFields = 6, 3

// Report is what a node tells the other lanes.
type Report struct {
	StoreID   string
	Lane      backends.Lane
	Uptime    time.Duration
	Cursor    int64
	Positions []backends.Position
}

// Fields returns the report as it travels.
func (r *Report) Fields() []string {
	fields := []string{r.StoreID}
	for _, n := range []int64{r.Lane.Index, r.Lane.Count, r.Lane.Block, r.Uptime.Milliseconds(), r.Cursor} {
		fields = append(fields, strconv.FormatInt(n, 10))
	}
	for _, p := range r.Positions {
		fields = append(fields, p.Key, p.Period, strconv.FormatInt(p.Issued, 10))
	}
	return fields
}

func parseReport(fields []string) (r Report, err error) {
	if len(fields) < headFields || (len(fields)-headFields)%positionFields != 0 {
		return r, errors.New("the reply is no lane report")
	}
	number := func(field string) int64 {
		n, bad := strconv.ParseInt(field, 10, 64)
		err = errors.Join(err, bad)
		return n
	}
	r.StoreID, r.Lane = fields[0], backends.Lane{Index: number(fields[1]), Count: number(fields[2]), Block: number(fields[3])}
	r.Uptime, r.Cursor = time.Duration(number(fields[4]))*time.Millisecond, number(fields[5])
	for p := range slices.Chunk(fields[headFields:], positionFields) {
		r.Positions = append(r.Positions, backends.Position{Key: p[0], Period: p[1], Issued: number(p[2])})
	}
	return r, err
}
