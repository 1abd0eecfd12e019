package snowflakes

import (
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"go.mongodb.org/mongo-driver/v2/bson"

	"idmint/testenv"
)

func TestPublishedIDsDecode(t *testing.T) {
	client := testenv.StartNode(t).Client()
	do(t, client, "SNOWFLAKE.CREATE uid BITS 29 21 13 TICK 1000 EPOCH 2016-09-20T00:00:00+08:00")
	tweet := map[string]string{
		"time": "2020-09-18T18:36:15.195Z", "time_ms": "1600454175195", "worker": "327", "datacenter": "10", "machine": "7", "sequence": "1",
	}
	for line, want := range map[string]map[string]string{
		"SNOWFLAKE.DECODE 1307025659294674945":         tweet,
		"SNOWFLAKE.DECODE twitter 1307025659294674945": tweet,
		"SNOWFLAKE.DECODE discord 175928847299117063":  {"time": "2016-04-30T11:18:25.796Z", "time_ms": "1462015105796", "worker": "32", "sequence": "7"},
		"SNOWFLAKE.DECODE uid 180363646902239241":      {"time": "2017-01-19T04:15:46Z", "time_ms": "1484799346000", "worker": "4", "sequence": "9"},
		"OBJECTID.DECODE 800000000000000000000000":     {"time": "2038-01-19T03:14:08Z", "time_ms": "2147483648000"},
		"OBJECTID.DECODE FFFFFFFF0000000000000000":     {"time": "2106-02-07T06:28:15Z", "time_ms": "4294967295000"},
	} {
		if got := fields(t, client, line); !maps.Equal(got, want) {
			t.Errorf("%s: %v", line, got)
		}
	}
}

func TestEveryDrawHasItsShapeAloneAndInAPipeline(t *testing.T) {
	client := testenv.StartNode(t).Client()
	do(t, client, "SNOWFLAKE.CREATE sony LAYOUT sonyflake LEAD 5000")
	for draw, expect := range map[string]func(*testing.T, []string, int){
		"SNOWFLAKE.NEXT": expectRising, "snowflake.next default": expectRising, "SNOWFLAKE.NEXT sony": expectRising,
		"UUID.NEXT": expectRising, "UUID.NEXT v7": expectRising, "UUID.NEXT V4": expectDistinct, "OBJECTID.NEXT": expectDistinct,
	} {
		if _, single := do(t, client, draw).Val().(string); !single {
			t.Errorf("%s is no bulk string", draw)
		}
		if ids, err := do(t, client, draw+" 1").StringSlice(); err != nil || len(ids) != 1 {
			t.Errorf("%s 1: %v, %v", draw, ids, err)
		}
		expect(t, pipeline(t, client, draw, 5000), 5000)
		expect(t, pipeline(t, client, draw+" 333", 60), 333*60)
		expect(t, pipeline(t, client, draw+" 20000", 2), 40_000)
	}
}

func TestTheLargestDraws(t *testing.T) {
	client := testenv.StartNode(t).Client()
	expectRising(t, pipeline(t, client, "SNOWFLAKE.NEXT 1000000", 1), 1_000_000)
	expectRising(t, pipeline(t, client, "UUID.NEXT 1000000", 1), 1_000_000)
	expectDistinct(t, pipeline(t, client, "OBJECTID.NEXT 1000000", 1), 1_000_000)
}

func TestOtherLibrariesParseOurIDs(t *testing.T) {
	client := testenv.StartNode(t).Client()
	before := time.Now().Truncate(time.Second)
	for _, text := range pipeline(t, client, "OBJECTID.NEXT 200", 1) {
		if id, err := bson.ObjectIDFromHex(text); err != nil || id.Hex() != text || id.Timestamp().Before(before) || id.Timestamp().After(time.Now()) {
			t.Fatalf("%s: %v, %v", text, id.Timestamp(), err)
		}
	}
	for line, version := range map[string]uuid.Version{"UUID.NEXT 200": 7, "UUID.NEXT V7 200": 7, "UUID.NEXT V4 200": 4} {
		for _, text := range pipeline(t, client, line, 1) {
			if id, err := uuid.Parse(text); err != nil || id.String() != text || id.Version() != version || id.Variant() != uuid.RFC4122 {
				t.Fatalf("%s gave %s: %v", line, text, err)
			}
		}
	}
}

func TestEveryPresetTellsTheTime(t *testing.T) {
	testenv.EachStore(t, func(t *testing.T, storeArgs []string) {
		client := testenv.StartNode(t, storeArgs...).Client()
		for preset, extra := range map[string]string{"twitter": "", "discord": "", "sonyflake": "", "js53": "", "baidu": fmt.Sprint("EPOCH ", time.Now().UnixMilli())} {
			do(t, client, fmt.Sprint("SNOWFLAKE.CREATE my-", preset, " LAYOUT ", preset, " WORKERS 9 12 ", extra))
			before := time.Now().Add(-time.Second)
			parts := nextParts(t, client, "my-"+preset)
			if made := timeOf(t, parts); made.Before(before) || made.After(time.Now()) || parts["worker"] != "9" {
				t.Errorf("%s: %v", preset, parts)
			}
			info := fields(t, client, "SNOWFLAKE.INFO my-"+preset)
			if info["layout"] != preset || info["workers"] != "[9]" || info["issued"] != "1" || number(t, info["runway_seconds"]) < 1 {
				t.Errorf("%s: %v", preset, info)
			}
		}
		if id := number(t, pipeline(t, client, "SNOWFLAKE.NEXT my-js53", 1)[0]); id >= 1<<53 {
			t.Errorf("%d does not fit a JavaScript number", id)
		}
		if ends := fields(t, client, "SNOWFLAKE.INFO")["ends"]; ends != "2080-07-10T17:30:30.209Z" {
			t.Errorf("the default generator ends %s", ends)
		}
	})
}

func TestBadCommandsSayWhy(t *testing.T) {
	client := testenv.StartNode(t).Client()
	for line, reason := range map[string]string{
		"SNOWFLAKE.NEXT 0":                              "count must be",
		"SNOWFLAKE.NEXT -1":                             "count must be",
		"SNOWFLAKE.NEXT default 1000001":                "count must be",
		"SNOWFLAKE.NEXT 99999999999999999999":           "not an integer",
		"SNOWFLAKE.NEXT default x":                      "not an integer",
		"SNOWFLAKE.NEXT default 1 2":                    "syntax",
		"SNOWFLAKE.NEXT 5 5":                            "name",
		"SNOWFLAKE.NEXT " + strings.Repeat("g", 256):    "name",
		"SNOWFLAKE.NEXT g":                              "SNOWFLAKE.CREATE",
		"SNOWFLAKE.INFO g":                              "SNOWFLAKE.CREATE",
		"SNOWFLAKE.INFO a b":                            "syntax",
		"SNOWFLAKE.CREATE 42":                           "name",
		"SNOWFLAKE.CREATE g LAYOUT baidu":               "2024-11-20",
		"SNOWFLAKE.CREATE g BITS 41 10":                 "lacks a value",
		"SNOWFLAKE.CREATE g BITS 42 10 12":              "do not fit",
		"SNOWFLAKE.CREATE g WORKERS 0 1024":             "do not fit",
		"SNOWFLAKE.CREATE g EPOCH yesterday":            "EPOCH",
		"SNOWFLAKE.CREATE g EPOCH 2999-01-01T00:00:00Z": "future",
		"SNOWFLAKE.CREATE default LAYOUT discord":       "another definition",
		"SNOWFLAKE.DECODE x":                            "not an integer",
		"SNOWFLAKE.DECODE -1":                           "negative",
		"SNOWFLAKE.DECODE g 1":                          "presets",
		"SNOWFLAKE.DECODE js53 1307025659294674945":     "too large",
		"SNOWFLAKE.DECODE a b 1":                        "syntax",
		"OBJECTID.NEXT 0":                               "count must be",
		"OBJECTID.NEXT 1 2":                             "syntax",
		"OBJECTID.DECODE 1234":                          "24 hex digits",
		"UUID.NEXT V5":                                  "V4 and V7",
		"UUID.NEXT V4 0":                                "count must be",
		"UUID.NEXT 1 V4":                                "syntax",
	} {
		expectError(t, client, line, "ERR", reason)
	}
}

func TestALayoutThatEndsGivesErrorsAndNeverWraps(t *testing.T) {
	node := testenv.StartNode(t)
	client, epoch := node.Client(), time.Now().UnixMilli()
	do(t, client, fmt.Sprint("SNOWFLAKE.CREATE brief BITS 11 40 12 EPOCH ", epoch))
	var ids []string
	testenv.Eventually(t, "the layout to end", func() bool {
		id, err := client.Do(t.Context(), "SNOWFLAKE.NEXT", "brief").Text()
		if err == nil && number(t, id) >= 0 {
			ids = append(ids, id)
		} else if err == nil || time.Now().UnixMilli() < epoch+2048 {
			t.Fatalf("got %q, %v", id, err)
		}
		return err != nil
	})
	expectRising(t, ids, len(ids))
	expectError(t, client, "SNOWFLAKE.NEXT brief", "ERR", "spent")
	testenv.Eventually(t, "a warning", func() bool { return strings.Contains(node.Log(), "ends within a year") })
}
