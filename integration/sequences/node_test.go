package sequences

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"idmint/integration/faults/talk"
	"idmint/testenv"
)

func TestRedisCLICountsAcrossRestarts(t *testing.T) {
	onEachStore(t, func(t *testing.T, node *testenv.Node, user *talk.Conn) {
		incr := func() int64 { return user.Number(redisCLI(t, node, "INCR", "orders")) }
		if got := []int64{incr(), incr(), incr()}; !slices.Equal(got, []int64{1, 2, 3}) {
			t.Fatalf("a new store counted %v", got)
		}
		restartCleanly(t, node)
		last := incr()
		if last != 4 {
			t.Fatalf("got %d after a clean restart, want 4", last)
		}
		for range 3 {
			node.Restart(t)
			next := incr()
			if next <= last {
				t.Fatalf("got %d after a kill, and %d before it", next, last)
			}
			last = next
		}
	})
}

func TestCleanRestartSkipsNothing(t *testing.T) {
	onEachStore(t, func(t *testing.T, node *testenv.Node, user *talk.Conn) {
		var last int64
		for _, used := range []int64{27, 973, 1, 250_000} {
			user.Say("SEQ.NEXT tickets %d", used)
			last += used
			restartCleanly(t, node)
			user.Script(fmt.Sprintf("GET tickets => %d", last))
		}
		user.Script(fmt.Sprintf("INCR tickets => %d", last+1))
	})
}

func TestDefinitionsAndRefsSurviveACrash(t *testing.T) {
	onEachStore(t, func(t *testing.T, node *testenv.Node, user *talk.Conn) {
		user.Script(`
			SEQ.CREATE invoices STRICT MAX 2 FORMAT INV{n:3} => OK
			SEQ.TAKE invoices order => INV001
			SET raised 5000 => OK`)
		node.Restart(t)
		user.Script(`
			SEQ.TAKE invoices order => INV001
			SEQ.NEXT invoices => INV002
			SEQ.NEXT invoices => (error) ERR
			GET raised => 5000
			SET raised 4000 => (error) ERR
			INCR raised => 5001`)
	})
}

func TestKeysAreComparedByteForByte(t *testing.T) {
	onEachStore(t, func(t *testing.T, node *testenv.Node, user *talk.Conn) {
		keys := []string{"a", "A", "a ", " a", "a\x00", "á", "a\r\n", "\xff", "\xfe", "a'; --", `a\`, "a%", "a?"}
		for round := int64(1); round <= 2; round++ {
			for _, key := range keys {
				if got, err := user.Client().Incr(t.Context(), key).Result(); got != round {
					t.Errorf("INCR %q: got %d, %v; want %d", key, got, err, round)
				}
			}
			restartCleanly(t, node)
		}
		listed, err := user.Client().Keys(t.Context(), "*").Result()
		if slices.Sort(listed); !slices.Equal(listed, slices.Sorted(slices.Values(keys))) {
			t.Errorf("KEYS: got %q, %v", listed, err)
		}
	})
}

func TestLimitInsideAPipelineFailsOnlyTheCommandsPastIt(t *testing.T) {
	onEachStore(t, func(t *testing.T, _ *testenv.Node, user *talk.Conn) {
		const refused = "(error) ERR MAX"
		for _, mode := range []string{"", "STRICT"} {
			for i, c := range []struct {
				command string
				want    []string
			}{
				{"INCR %s", []string{"1", "2", "3", "4", "5", refused, refused}},
				{"INCRBY %s 2", []string{"2", "4", refused, refused}},
				{"SEQ.NEXT %s 2", []string{"[1 2]", "[3 4]", refused}},
			} {
				key := fmt.Sprint("key", mode, i)
				user.Script(fmt.Sprintf("SEQ.CREATE %s MAX 5 %s => OK", key, mode))
				got := user.Pipeline(slices.Repeat([]string{fmt.Sprintf(c.command, key)}, len(c.want))...)
				if !slices.EqualFunc(got, c.want, talk.Matches) {
					t.Errorf("%s: got %q, want %q", fmt.Sprintf(c.command, key), got, c.want)
				}
			}
		}
	})
}

func TestInfoDescribesTheSequence(t *testing.T) {
	onEachStore(t, func(t *testing.T, _ *testenv.Node, user *talk.Conn) {
		user.Script(`
			SEQ.CREATE leased START 11 MAX 100000 STEP 500 => OK
			INCR leased => 11
			SEQ.CREATE committed STRICT => OK
			INCRBY committed 3 => 3`)
		for key, fields := range map[string]map[string]string{
			"leased":    {"mode": "segment", "last": "11", "start": "11", "max": "100000", "step": "500"},
			"committed": {"mode": "strict", "last": "3", "mark": "3", "held": "0"},
		} {
			for name, want := range fields {
				if got := user.Field(name, "SEQ.INFO %s", key); got != want {
					t.Errorf("%s of %s: got %s, want %s", name, key, got, want)
				}
			}
		}
		user.Field("runway_seconds", "SEQ.INFO leased")
		testenv.Eventually(t, "the node to hold everything up to the mark", func() bool {
			held := user.Number(user.Field("held", "SEQ.INFO leased"))
			return held >= 499 && 11+held == user.Number(user.Field("mark", "SEQ.INFO leased"))
		})
	})
}

func TestScrambledIDsHaveTheirLengthAndDecode(t *testing.T) {
	onEachStore(t, func(t *testing.T, node *testenv.Node, user *talk.Conn) {
		user.Script("SEQ.CREATE orders SCRAMBLE 8 START 50 MAX 349 => OK")
		var ids []string
		for _, command := range []string{"INCR orders", "INCRBY orders 1", "SEQ.NEXT orders"} {
			ids = append(ids, user.Pipeline(slices.Repeat([]string{command}, 100)...)...)
			restartCleanly(t, node)
		}
		for i, id := range ids {
			if counter := user.Int("SEQ.DECODE orders %s", id); len(id) != 8 || id[0] == '0' || counter != int64(50+i) {
				t.Fatalf("ID %d is %s and decodes to %d", i, id, counter)
			}
		}
		if slices.IsSorted(ids) {
			t.Error("the IDs rise")
		}
		user.Script(`
			INCR orders => (error) ERR MAX
			SEQ.CREATE orders SCRAMBLE 8 START 50 MAX 349 => OK
			SEQ.ALTER orders MAX 1000 => OK
			INCRBY orders 2 => (error) ERR
			GET orders => (error) ERR
			SET orders 500 => (error) ERR
			SEQ.DECODE orders 1234567 => (error) ERR
			SEQ.DECODE orders 123456789 => (error) ERR
			INCR plain => 1
			SEQ.DECODE plain 12345678 => (error) ERR`)
	})
}

func TestScrambleKeyDecidesTheIDsAndStaysSecret(t *testing.T) {
	const key, other = "2b7e151628aed2a6abf7158809cf4f3c", "000102030405060708090a0b0c0d0e0f"
	onEachStore(t, func(t *testing.T, node *testenv.Node, user *talk.Conn) {
		draw := func(name, options string) string {
			user.Script(fmt.Sprintf("SEQ.CREATE %s SCRAMBLE 15 %s => OK", name, options))
			return user.Insist("SEQ.NEXT %s 3", name)
		}
		keyed := draw("a", "KEY "+key)
		if draw("b", "STRICT KEY "+key) != keyed || draw("c", "KEY "+other) == keyed || draw("d", "") == draw("e", "") {
			t.Error("the IDs do not follow the key")
		}
		refusal := user.Say("SEQ.CREATE a SCRAMBLE 15 KEY %s", other)
		if shown := refusal + user.Say("SEQ.INFO a") + node.Log(); strings.Contains(shown, key) {
			t.Errorf("the key shows in: %s", shown)
		}
		user.Script(`
			SEQ.DROP a => OK
			SEQ.CREATE a SCRAMBLE 15 KEY ` + other + ` => (error) ERR
			SEQ.CREATE a SCRAMBLE 14 KEY ` + key + ` => (error) ERR
			SEQ.CREATE a SCRAMBLE 15 KEY ` + key + ` => OK`)
		if counter := user.Int("SEQ.DECODE a %d", user.Int("INCR a")); counter <= 3 {
			t.Errorf("the sequence came back at %d", counter)
		}
	})
}

func TestFormatUsesTheDateInItsZone(t *testing.T) {
	onEachStore(t, func(t *testing.T, _ *testenv.Node, user *talk.Conn) {
		for zone, hours := range map[string]int{"": 0, "TZ Pacific/Kiritimati": 14, "TZ Etc/GMT+12": -12} {
			now := func() string { return time.Now().In(time.FixedZone("", hours*3600)).Format("INV-20060102-000001") }
			user.Script(fmt.Sprintf("SEQ.CREATE in%d FORMAT INV-{yyyy}{MM}{dd}-{n:6} %s => OK", hours, zone))
			if before, got := now(), user.Say("SEQ.NEXT in%d", hours); got != before && got != now() {
				t.Errorf("%q: got %s, want %s", zone, got, before)
			}
		}
	})
}

func TestRulesShapeNewSequences(t *testing.T) {
	rules := configFile(t, `
		[[sequences]]
		match = "invoice:*"
		strict = true

		[[sequences]]
		match = "day:*"
		step = 20
		ignore_expire = true`)
	onEachStore(t, func(t *testing.T, _ *testenv.Node, user *talk.Conn) {
		user.Script(`
			INCR invoice:eu/1 => 1
			SEQ.TAKE invoice:eu/1 order => 2
			SEQ.TAKE invoice:new order => 1
			SETNX invoice:old 90 => 1
			SEQ.TAKE invoice:old order => 91
			EXPIRE invoice:old 1 => (error) ERR
			INCR day:0131 => 1
			EXPIRE day:0131 0 => 1
			TTL day:0131 => -1
			INCR day:0131 => 2
			DEL day:0131 => (error) ERR
			INCR other => 1
			SEQ.TAKE other order => (error) ERR STRICT`)
		if step := user.Field("step", "SEQ.INFO day:0131"); step != "20" {
			t.Errorf("the step is %s, want 20", step)
		}
	}, "--config", rules)
}

func TestWithoutAutoCreateAnUnknownKeyIsRefused(t *testing.T) {
	onEachStore(t, func(_ *testing.T, _ *testenv.Node, user *talk.Conn) {
		user.Script(`
			INCR typo => (error) ERR SEQ.CREATE
			SEQ.NEXT typo => (error) ERR SEQ.CREATE
			DBSIZE => 0
			SEQ.CREATE typo => OK
			INCR typo => 1
			SEQ.DROP typo => OK
			INCR typo => (error) ERR SEQ.CREATE`)
	}, "--auto-create=false")
}
