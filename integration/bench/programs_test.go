//go:build bench && linux

package bench

import (
	"fmt"
	"path/filepath"
	"strings"

	"idmint/testenv"
)

func programProbes() []probe {
	keys, codes := []step{withKeys}, []step{withBatch}
	return []probe{
		{name: "cli-generate", load: "`idmint coupons generate`", size: 10_000, unit: "code", prepare: generatingByProgram},
		{name: "cli-import", load: "`idmint coupons import`, which is COUPON.IMPORT", size: 10_000, unit: "code", setup: []step{withNewCodes}, prepare: importingCodes},
		{name: "cli-export", load: "`idmint coupons export`", size: 10_000, unit: "code", setup: codes, prepare: exportingCodes},
		{name: "cli-import-redis", load: "`idmint import redis`", size: 300, unit: "key", prepare: importingRedis},
		{name: "cli-import-leaf", load: "`idmint import leaf`", size: 300, unit: "key", prepare: importingTable("leaf", leafTable)},
		{name: "cli-import-tinyid", load: "`idmint import tinyid`", size: 300, unit: "key", prepare: importingTable("tinyid", tinyidTable)},
		{name: "cli-check", load: "`idmint check`", size: 5000, unit: "each, amid n keys", setup: keys, prepare: checking},
		{name: "cli-store-copy", load: "`idmint store copy` of n keys and n codes", size: 5000, unit: "key and code", setup: []step{withKeys, withBatch}, prepare: copyingStore},
		{name: "cli-store-recover", load: "`idmint store recover`", size: 5000, unit: "key", setup: keys, prepare: recoveringStore},
		{name: "stop", load: "a clean stop", size: 20_000, unit: "key", setup: keys, prepare: stopping},
		{name: "start", load: "a start, until ready", size: 10_000, unit: "each, amid n keys and codes", setup: []step{withKeys, withBatch}, prepare: starting},
	}
}

// The columns that the imports read, filled for the numbers from 1 to a limit.
const (
	numbers     = "WITH RECURSIVE numbers (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM numbers WHERE i < %d) "
	leafTable   = "CREATE TABLE leaf_alloc (PRIMARY KEY (biz_tag)) " + numbers + "SELECT CONCAT('id:', i) biz_tag, 5000 max_id, 1000 step FROM numbers"
	tinyidTable = "CREATE TABLE tiny_id_info (PRIMARY KEY (biz_type)) " + numbers +
		"SELECT CONCAT('id:', i) biz_type, 1 begin_id, 5000 max_id, 1000 step, 1 delta, 0 remainder, 1 version FROM numbers"
)

func (x *trial) program(args ...string) string {
	return testenv.Output(x.t, testenv.Command(x.t, args...))
}

// remotely runs a subcommand that talks to the node.
func (x *trial) remotely(args ...string) string {
	return x.program(append(args, "--server", "redis://"+x.addr)...)
}

func generatingByProgram(x *trial) (int, func()) {
	return x.n, func() {
		x.remotely("coupons", "generate", "pool", fmt.Sprint(x.n))
		x.expectStock()
	}
}

func importingCodes(x *trial) (int, func()) {
	path := x.file("codes.csv", []byte("code\n"+strings.Join(x.codes, "\n")))
	return x.n, func() {
		x.remotely("coupons", "import", "pool", path)
		x.expectStock()
	}
}

func exportingCodes(x *trial) (int, func()) {
	return x.n, func() { x.expect("lines", strings.Count(x.remotely("coupons", "export", "pool"), "\n"), x.n+1) }
}

func (x *trial) importing(args ...string) (int, func()) {
	return x.n, func() {
		x.remotely(append(args, "--source-stopped")...)
		keys, err := x.call("DBSIZE").Int()
		check(x.t, err)
		x.expect("keys", keys, x.n)
	}
}

func importingRedis(x *trial) (int, func()) {
	source := x.rig.redis("debian")
	source.createKeys(x.t, x.n)
	return x.importing("import", "redis", "--from", "redis://"+source.addr, "--match", "id:*")
}

func importingTable(system, schema string) func(*trial) (int, func()) {
	return func(x *trial) (int, func()) {
		source := x.rig.newDatabase()
		newPlainSQL(x.t, source.DSN+"?cte_max_recursion_depth=100000000", 0, fmt.Sprintf(schema, x.n))
		return x.importing("import", system, "--from", source.DSN)
	}
}

// stopped returns the data directory of the node, whose CPU time can no longer be read.
func (x *trial) stopped() string {
	x.node.Stop(x.t)
	x.pids = nil
	return x.node.DataDir
}

// storeArgs name the stopped node's store.
func (x *trial) storeArgs() []string {
	args := []string{"--data-dir", x.stopped()}
	if x.dsn != "" {
		args = append(args, "--mysql", x.dsn)
	}
	return args
}

func checking(x *trial) (int, func()) {
	args := append([]string{"check"}, x.storeArgs()...)
	return 1, func() { x.program(args...) }
}

func copyingStore(x *trial) (int, func()) {
	if x.dsn != "" {
		x.server = x.rig.embedded()
		withKeys(x)
		withBatch(x)
	}
	dir, target := x.stopped(), x.rig.newDatabase()
	return x.n, func() { x.program("store", "copy", "--data-dir", dir, "--mysql", target.DSN) }
}

func recoveringStore(x *trial) (int, func()) {
	dir, target := x.stopped(), x.rig.newDatabase()
	return x.n, func() {
		x.program("store", "recover", "--from", dir, "--mysql", target.DSN, "--data-dir", filepath.Join(x.t.TempDir(), "data"))
	}
}

func stopping(x *trial) (int, func()) {
	x.pids = nil
	return x.n, func() { x.node.Stop(x.t) }
}

func starting(x *trial) (int, func()) {
	x.stopped()
	return 1, func() { x.rig.cores.onServerCore(x.t, func() { x.node.Restart(x.t) }) }
}
