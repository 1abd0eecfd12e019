package testenv_test

import (
	"os"
	"testing"

	"idmint/testenv"
)

func TestMain(m *testing.M) { os.Exit(testenv.Main(m)) }

func TestMySQLKeepsCommitsAcrossAKillAndLosesThemInARestore(t *testing.T) {
	server := testenv.StartMySQL(t)
	db := server.NewDatabase(t)
	run := func(statement string) {
		t.Helper()
		if _, err := db.DB().Exec(statement); err != nil {
			t.Fatal(err)
		}
	}
	expect := func(want int) {
		t.Helper()
		var got int
		if err := db.DB().QueryRow("SELECT n FROM t").Scan(&got); err != nil || got != want {
			t.Fatalf("n = %d, %v; want %d", got, err, want)
		}
	}
	run("CREATE TABLE t (n INT PRIMARY KEY)")
	run("INSERT INTO t VALUES (1)")
	dump := server.Dump(t, db)
	run("UPDATE t SET n = 2")
	server.Kill()
	server.Restart(t)
	expect(2)
	server.Restore(t, db, dump)
	expect(1)
}

func TestRedisStopsWithItsTest(t *testing.T) {
	var server *testenv.Redis
	t.Run("owner", func(t *testing.T) {
		server = testenv.StartRedis(t)
		if err := server.Client().Ping(t.Context()).Err(); err != nil {
			t.Fatal(err)
		}
	})
	if !server.Exited() {
		t.Fatal("redis-server outlived its test")
	}
}
