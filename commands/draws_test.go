package commands

import (
	"context"
	"crypto/rand"
	"strings"
	"testing"
	"time"

	"go.uber.org/zap"

	"idmint/backends"
	"idmint/backends/node"
	"idmint/backends/objectid"
	"idmint/backends/snowflake"
	"idmint/backends/store/storetest"
	"idmint/backends/uuid"
)

var timeIDDraws = []string{
	"SNOWFLAKE.NEXT", "SNOWFLAKE.NEXT 1000", "SNOWFLAKE.NEXT default 1000",
	"OBJECTID.NEXT", "OBJECTID.NEXT 1000", "UUID.NEXT", "UUID.NEXT 1000", "UUID.NEXT V4 1000",
}

// timeIDDrawer returns a function that runs a draw's handler. Each reading of
// the snowflake clock is a millisecond later, so no draw waits for it.
func timeIDDrawer(tb testing.TB, line string) (draw func()) {
	start, elapsed := time.Now(), time.Duration(0)
	clock := node.NewClock(func() time.Time { return start }, func() time.Duration { elapsed += time.Millisecond; return elapsed }, zap.NewNop())
	generators, err := snowflake.New(snowflake.Options{
		Store: storetest.Open(tb), Clock: clock, Log: zap.NewNop(), Lane: backends.Lane{Count: 1, Block: 1}, Horizon: time.Hour,
	})
	if err != nil {
		tb.Fatal(err)
	}
	table := NewTable(Settings{}, Snowflakes(generators), ObjectIDs(objectid.New(time.Now, rand.Reader)), UUIDs(uuid.New(time.Now, rand.Reader)))
	call := &Call{session: &session{ctx: context.Background()}}
	for word := range strings.FieldsSeq(line) {
		call.Args = append(call.Args, []byte(word))
	}
	run := table.byName[call.Text(0)].Run
	return func() {
		call.out, call.Repeat = call.out[:0], 1
		if err := run(call); err != nil {
			tb.Fatal(err)
		}
	}
}

func TestTimeBasedDrawsDoNotAllocate(t *testing.T) {
	for _, line := range timeIDDraws {
		if n := testing.AllocsPerRun(100, timeIDDrawer(t, line)); n > 0 {
			t.Errorf("%s allocates %v times", line, n)
		}
	}
}

func BenchmarkTimeBasedDraws(b *testing.B) {
	for _, line := range timeIDDraws {
		b.Run(line, func(b *testing.B) {
			draw := timeIDDrawer(b, line)
			for b.Loop() {
				draw()
			}
		})
	}
}
