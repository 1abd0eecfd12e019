package ops_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"idmint/remote"
	"idmint/testenv"
)

// Every password in these tests holds this word.
const secretWord = "hu5hhu5h"

func wantNoSecret(t *testing.T, where, text string, secrets ...string) {
	t.Helper()
	plain := strings.NewReplacer("-", "").Replace
	for _, secret := range append(secrets, secretWord) {
		if strings.Contains(plain(strings.ToLower(text)), plain(strings.ToLower(secret))) {
			t.Errorf("%s shows the secret %s:\n%s", where, secret, text)
		}
	}
}

func TestNoSecretShowsInLogsInfoConfigMetricsOrThePage(t *testing.T) {
	const password, scrambleKey, addedCode = "admin" + secretWord, "2b7e151628aed2a6abf7158809cf4f3c", "ADDED-CODE-77"
	server := testenv.StartMySQL(t)
	db := server.NewDatabase(t)
	server.Restore(t, db, fmt.Appendf(nil, "CREATE USER ids IDENTIFIED BY 'db%s'; GRANT ALL ON *.* TO ids", secretWord))
	withLogin := func(dsn string) string { return strings.Replace(dsn, "root@", "ids:db"+secretWord+"@", 1) }
	refusing := testenv.StartRedis(t, "--requirepass", "another")
	wrongLogin := "redis://default:url" + secretWord + "@" + refusing.Addr
	node := testenv.StartNode(t, "--log-level", "debug", "--password", password,
		"--mysql", withLogin(db.DSN), "--mirror-mysql", withLogin(server.NewDatabase(t).DSN),
		"--publish-redis", wrongLogin, "--lane", "0/2", "--lane-peers", wrongLogin,
		"--config", tempFile(t, "idmint.toml", `users = [{name = "a", password = "user`+secretWord+`", role = "read"}]`))
	client, ctx := node.Client(), t.Context()

	stock(t, node, "welcome", "20")
	do(t, node, "SEQ.CREATE hidden SCRAMBLE 8 KEY "+scrambleKey, "INCR hidden", "SADD added "+addedCode, "SADD other "+addedCode)
	codes, err := client.SPopN(ctx, "welcome", 20).Result()
	must(t, err)
	do(t, node, "COUPON.CLAIM "+codes[0]+" ann", "COUPON.REDEEM "+codes[0]+" order1", "COUPON.VOID CODE "+codes[1])
	// Each of these fails, now or in the background, with a secret at hand.
	client.Do(ctx, "COUPON.GENERATE", "published", 10, "TO", "REDIS")
	client.Do(ctx, "AUTH", "a", "wrong"+secretWord)
	client.Do(ctx, "SEQ.CREATE", "hidden", "SCRAMBLE", 9, "KEY", scrambleKey)
	client.Do(ctx, codes[2], codes[3])
	wantStatus(t, "a:wrong"+secretWord+"@"+node.HTTPAddr, "/", http.StatusUnauthorized)

	secrets := append([]string{scrambleKey, addedCode}, codes...)
	inspect := func() {
		for _, path := range []string{"/", "/metrics"} {
			wantNoSecret(t, path, wantStatus(t, ":"+password+"@"+node.HTTPAddr, path, http.StatusOK), secrets...)
		}
		for _, command := range [][]any{{"INFO", "everything"}, {"CONFIG", "GET", "*"}, {"NODES"}, {"LANE.POSITIONS", 0}, {"SEQ.INFO", "hidden"}} {
			reply, err := client.Do(ctx, command...).Result()
			if remote.Refused(err) {
				t.Errorf("%v: %v", command, err)
			}
			wantNoSecret(t, fmt.Sprint(command), fmt.Sprint(reply, err), secrets...)
		}
	}
	inspect()
	server.Kill()
	if err := client.Do(ctx, "COUPON.REDEEM", codes[4], "order2").Err(); err == nil {
		t.Fatal("a code was redeemed without the store")
	}
	inspect()
	node.Stop(t)
	wantNoSecret(t, "the log", node.Log(), secrets...)
}

func TestNoSecretShowsWhenACommandFails(t *testing.T) {
	db := testenv.MySQL(t)
	denied := strings.Replace(db.DSN, "root@", "root:"+secretWord+"@", 1)
	for _, args := range [][]string{
		{"check", "--mysql", denied},
		{"check", "--mysql", db.DSN, "--mirror-mysql", denied},
		{"check", denied},
		{"check", "--mysql", "root:" + secretWord + "@host/db"},
		{"check", "--pasword=" + secretWord},
		{"check", "--publish-redis", "redis://:12/" + secretWord + "@host"},
		{"coupons", "export", "p", "--server", "redis://:12/" + secretWord + "@host"},
		{"import", "redis", "--dry-run", "--source-stopped", "--match", "*", "--from", "redis://:/" + secretWord + "@host"},
		{"store", "copy", "--mysql", denied},
		{"store", "recover", "--from", denied},
	} {
		result := testenv.Run(t, args...)
		if result.ExitCode == 0 {
			t.Errorf("%q succeeded", args)
		}
		wantNoSecret(t, args[0], result.Stdout+result.Stderr)
	}
}
