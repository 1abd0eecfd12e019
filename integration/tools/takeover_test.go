package tools_test

import (
	"fmt"
	"strconv"
	"testing"
	"time"

	"idmint/testenv"
)

const (
	leafTable = `CREATE TABLE leaf_alloc (biz_tag VARCHAR(128) NOT NULL PRIMARY KEY, max_id BIGINT NOT NULL DEFAULT 1,
		step INT NOT NULL, description VARCHAR(256), update_time TIMESTAMP NOT NULL DEFAULT CURRENT_TIMESTAMP) ENGINE=InnoDB`
	tinyidTable = `CREATE TABLE tiny_id_info (id BIGINT UNSIGNED AUTO_INCREMENT PRIMARY KEY, biz_type VARCHAR(63) NOT NULL UNIQUE,
		begin_id BIGINT NOT NULL DEFAULT 0, max_id BIGINT NOT NULL, step INT DEFAULT 100, delta INT NOT NULL,
		remainder INT NOT NULL, version BIGINT NOT NULL DEFAULT 0) ENGINE=InnoDB`
)

func database(t *testing.T, statements ...string) *testenv.Database {
	t.Helper()
	db := testenv.MySQL(t)
	for _, statement := range statements {
		_, err := db.DB().Exec(statement)
		must(t, err)
	}
	return db
}

func leaf(t *testing.T, rows string) *testenv.Database {
	t.Helper()
	return database(t, leafTable, "INSERT INTO leaf_alloc (biz_tag, max_id, step) VALUES "+rows)
}

func tinyid(t *testing.T, rows string) *testenv.Database {
	t.Helper()
	return database(t, tinyidTable, "INSERT INTO tiny_id_info (biz_type, max_id, delta, remainder) VALUES "+rows)
}

func expectStored(t *testing.T, db *testenv.Database, query string, want int64) {
	t.Helper()
	var got int64
	if err := db.DB().QueryRow(query).Scan(&got); err != nil || got != want {
		t.Errorf("%s = %d, %v; want %d", query, got, err, want)
	}
}

func expectNext(t *testing.T, node *testenv.Node, key string, want int64) {
	t.Helper()
	client := node.Client()
	defer client.Close()
	if got, err := client.Incr(t.Context(), key).Result(); err != nil || got != want {
		t.Errorf("INCR %s = %d, %v; want %d", key, got, err, want)
	}
}

func expectSpent(t *testing.T, node *testenv.Node, key string) {
	t.Helper()
	if got, err := node.Client().Incr(t.Context(), key).Result(); err == nil {
		t.Errorf("INCR %s went past the gap, to %d", key, got)
	}
}

func TestImportFromAStoppedLeaf(t *testing.T) {
	testenv.EachStore(t, func(t *testing.T, store []string) {
		node := testenv.StartNode(t, store...)
		source := leaf(t, `('orders', 5001, 1000), ('new', 1, 10), ('ahead', 100, 10), ('behind', 9001, 10), ('it''s', 7, 1)`)
		must(t, node.Client().Set(t.Context(), "ahead", 700, 0).Err())
		expectNext(t, node, "behind", 1)
		from := []string{"import", "leaf", "--from", source.DSN}

		contains(t, fail(t, node, from...).Stderr, "--source-stopped", "--carve")
		contains(t, fail(t, node, append(from, "--carve", "0")...).Stderr, "--carve")
		contains(t, fail(t, node, append(from, "--carve", "5", "--source-stopped")...).Stderr, "--carve")
		contains(t, succeed(t, node, append(from, "--carve", "5", "--match", "o*", "--dry-run")...), "5001 to 5005", "nothing was changed")
		if node.Client().Exists(t.Context(), "orders").Val() != 0 {
			t.Error("a dry run created a key")
		}
		contains(t, succeed(t, node, append(from, "--source-stopped")...), "3 created, 1 raised, 1 unchanged", "both may have issued")
		for round := range int64(2) {
			for key, first := range map[string]int64{"orders": 5001, "new": 1, "ahead": 701, "behind": 9001, "it's": 7} {
				expectNext(t, node, key, first+round)
			}
			contains(t, succeed(t, node, append(from, "--source-stopped")...), "5 unchanged")
		}
		expectStored(t, source, "SELECT max_id FROM leaf_alloc WHERE biz_tag = 'orders'", 5001)
	})
}

func TestNoNodeIssuesWhatTheSourceLeasedBetweenGaps(t *testing.T) {
	store := testenv.MySQL(t).DSN
	a, b := testenv.StartNode(t, "--mysql", store), testenv.StartNode(t, "--mysql", store)
	source := leaf(t, `('k', 101, 50)`)
	importAfterALease := func(args ...string) string {
		_, err := source.DB().Exec("UPDATE leaf_alloc SET max_id = max_id + step")
		must(t, err)
		return succeed(t, a, append([]string{"import", "leaf", "--from", source.DSN}, args...)...)
	}
	contains(t, importAfterALease("--carve", "1"), "151 to 151")
	expectNext(t, b, "k", 151)
	expectSpent(t, a, "k")
	expectSpent(t, b, "k")

	contains(t, importAfterALease("--carve", "100"), "202 to 301")
	expectNext(t, b, "k", 202)
	contains(t, importAfterALease("--carve", "1"), "352 to 352")
	b.Stop(t) // what it gives back of the second gap must not reopen the source's numbers
	b.Restart(t)
	expectNext(t, a, "k", 352)
	expectSpent(t, b, "k")

	contains(t, importAfterALease("--source-stopped"), "lifted")
	expectNext(t, b, "k", 403)

	contains(t, fail(t, a, "import", "leaf", "--from", source.DSN, "--carve", "10").Stdout, "already serves")
	expectStored(t, source, "SELECT max_id FROM leaf_alloc", 403)
	expectNext(t, b, "k", 404)
}

func TestImportFromTinyid(t *testing.T) {
	node := testenv.StartNode(t)
	even, odd := tinyid(t, `('whole', 500, 1, 0), ('split', 1000, 2, 0)`), tinyid(t, `('split', 3000, 2, 1)`)
	one := []string{"import", "tinyid", "--from", even.DSN}
	both := []string{"import", "tinyid", "--from", even.DSN, "--from", odd.DSN, "--match", "split"}

	contains(t, fail(t, node, append(one, "--carve", "10")...).Stdout, "501 to 510", "delta is 2", "1 created, 1 refused")
	expectNext(t, node, "whole", 501)
	expectStored(t, even, "SELECT max_id FROM tiny_id_info WHERE biz_type = 'split'", 1000)

	contains(t, succeed(t, node, append(both, "--carve", "10")...), "3001 to 3010")
	for _, db := range []*testenv.Database{even, odd} {
		expectStored(t, db, "SELECT max_id FROM tiny_id_info WHERE biz_type = 'split' AND version = 1", 3010)
	}
	contains(t, fail(t, node, append(one, "--source-stopped")...).Stdout, "the limit stays")
	contains(t, succeed(t, node, append(both, "--source-stopped")...), "lifted")
	expectNext(t, node, "split", 3011)
	expectNext(t, node, "whole", 511)
}

func TestACarveThatDoesNotFitTheColumnChangesNothing(t *testing.T) {
	node := testenv.StartNode(t)
	source := database(t, "CREATE TABLE ids (biz_tag VARCHAR(9) PRIMARY KEY, max_id INT)", "INSERT INTO ids VALUES ('a', 1), ('b', 2147483000)")
	contains(t, fail(t, node, "import", "leaf", "--from", source.DSN+"?sql_mode=''", "--table", "ids", "--carve", "1000").Stderr, "max_id")
	expectStored(t, source, "SELECT MIN(max_id) FROM ids", 1)
	if keys := node.Client().DBSize(t.Context()).Val(); keys != 0 {
		t.Errorf("%d keys were created", keys)
	}
}

func TestImportFromRedis(t *testing.T) {
	node, source := testenv.StartNode(t), testenv.StartRedis(t)
	ctx, old, client := t.Context(), source.Client(), node.Client()
	must(t, old.MSet(ctx, "id:orders", 41, "id:zero", 0, "id:text", "abc", "id:padded", "007", "id:stock", -3, "other", 9).Err())
	must(t, old.LPush(ctx, "id:list", 1).Err())
	from := []string{"import", "redis", "--from", "redis://" + source.Addr, "--match", "id:*"}

	contains(t, succeed(t, node, append(from, "--carve", "2")...), `"id:text": not an integer`, `"id:padded": not an integer`,
		`"id:list": not a string`, `"id:stock": negative`, "2 created, 4 skipped")
	expectNext(t, node, "id:orders", 42)
	expectNext(t, node, "id:orders", 43)
	expectSpent(t, node, "id:orders")
	if next := old.Incr(ctx, "id:orders").Val(); next != 44 {
		t.Errorf("Redis went on at %d", next)
	}

	must(t, old.MSet(ctx, "id:pool", 1, "id:scrambled", 1, "id:dated", 1, "id:full", "9223372036854775807").Err())
	must(t, old.Set(ctx, "id:today", 5, time.Hour).Err())
	must(t, client.SAdd(ctx, "id:pool", "A1").Err())
	must(t, client.Do(ctx, "SEQ.CREATE", "id:scrambled", "SCRAMBLE", 8).Err())
	must(t, client.Do(ctx, "SEQ.CREATE", "id:dated", "FORMAT", "{yyyy}-{n:4}").Err())
	contains(t, fail(t, node, append(from, "--carve", "2")...).Stdout, "coupon pool", "scrambled or formatted", "expires", "5 refused")
	contains(t, fail(t, node, append(from, "--source-stopped")...).Stdout, "1 created, 2 lifted, 4 refused")
	expectNext(t, node, "id:orders", 47)
	expectNext(t, node, "id:today", 6)
	expectNext(t, node, "other", 1)
	contains(t, fail(t, node, "import", "redis", "--from", "redis://"+source.Addr, "--match", "none:*", "--carve", "1").Stderr, "no such keys")
}

func TestADroppedKeyIsNotLowered(t *testing.T) {
	node, source := testenv.StartNode(t), testenv.StartRedis(t)
	for key, last := range map[string]int{"low": 5, "high": 500_000} {
		must(t, node.Client().Set(t.Context(), key, last, 0).Err())
		must(t, node.Client().Do(t.Context(), "SEQ.DROP", key).Err())
		must(t, source.Client().Set(t.Context(), key, 100_000, 0).Err())
	}
	succeed(t, node, "import", "redis", "--from", "redis://"+source.Addr, "--match", "*", "--source-stopped")
	expectNext(t, node, "low", 100_001)
	expectNext(t, node, "high", 500_001)
}

func TestImportOfManyKeys(t *testing.T) {
	const keys = 1200
	node, source := testenv.StartNode(t, "--mysql", testenv.MySQL(t).DSN), testenv.StartRedis(t)
	values := map[string]string{}
	for i := range keys {
		values[fmt.Sprint("k", i)] = strconv.Itoa(i)
	}
	must(t, source.Client().MSet(t.Context(), values).Err())
	from := []string{"import", "redis", "--from", "redis://" + source.Addr, "--match", "*"}
	contains(t, succeed(t, node, append(from, "--carve", "10")...), "1200 created")
	contains(t, succeed(t, node, append(from, "--source-stopped")...), "1200 lifted")
	for i := int64(0); i < keys; i += 97 {
		expectNext(t, node, fmt.Sprint("k", i), i+11)
	}
}
