package protocol_test

import (
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"idmint/server/resptest"
	"idmint/testenv"
)

const users = `
[[users]]
name = "admin"
password = "admin-secret"
role = "admin"

[[users]]
name = "issue"
password = "issue-secret"
role = "issue"

[[users]]
name = "read"
password = "read-secret"
role = "read"

[[users]]
name = "shop"
password = "shop-secret"
role = "admin"
prefixes = ["shop:", "cart:"]
`

func logIn(t *testing.T, node *testenv.Node, user string) *resptest.Client {
	t.Helper()
	client := resptest.Dial(t, node.Addr)
	client.Check("AUTH "+user+" "+user+"-secret", "+OK")
	return client
}

// batchID reads the first field of a batch's map.
func batchID(t *testing.T, reply string) string {
	t.Helper()
	match := regexp.MustCompile(`\r\nid\r\n\$\d+\r\n(\w+)`).FindStringSubmatch(reply)
	if match == nil {
		t.Fatalf("no batch in %q", reply)
	}
	return match[1]
}

func TestEveryCommandNeedsTheRoleThatTheManualGives(t *testing.T) {
	manual, err := os.ReadFile("../../docs/commands.md")
	if err != nil {
		t.Fatal(err)
	}
	rows := regexp.MustCompile("(?m)^\\| `([A-Z.]+(?: [A-Z]+\\b)?)[^`]*` \\| (read|issue|admin) \\|").FindAllStringSubmatch(string(manual), -1)
	if len(rows) < 50 {
		t.Fatalf("found %d commands", len(rows))
	}
	node, roles := startWithConfig(t, users), []string{"", "read", "issue", "admin"}
	for _, row := range rows {
		for rank, role := range roles {
			client, denial := resptest.Dial(t, node.Addr), "NOAUTH"
			if role != "" {
				client, denial = logIn(t, node, role), "NOPERM"
			}
			args := strings.Fields(row[1])
			if row[1] == "SET" { // without NX it needs more
				args = append(args, "k", "1", "NX")
			}
			reply := callWithAnyArguments(client, args)
			if denied := strings.Contains(reply, denial+" "); denied != (rank < slices.Index(roles, row[2])) {
				t.Errorf("%s needs %s, and %q got %.100q", row[1], row[2], role, reply)
			}
			_ = client.Close()
		}
	}
}

// callWithAnyArguments adds arguments until the command takes their number.
func callWithAnyArguments(client *resptest.Client, args []string) string {
	for ; ; args = append(args, "1") {
		if reply := client.Do(args...); !strings.Contains(reply, "wrong number of arguments") || len(args) > 8 {
			return reply
		}
	}
}

func TestOnlyAdminsRedefineAndOnlyIssuersDraw(t *testing.T) {
	node := startWithConfig(t, users)
	reader, issuer := logIn(t, node, "read"), logIn(t, node, "issue")
	for _, line := range []string{"INCR k", "SEQ.NEXT k", "SPOP p", "SNOWFLAKE.NEXT", "COUPON.TAKE p o", "COUPON.REDEEM c r"} {
		reader.Check(line, "-NOPERM")
	}
	for _, line := range []string{"SET k 5", "SEQ.CREATE k", "SEQ.ALTER k STRICT", "SEQ.DROP k", "SADD p c", "COUPON.GENERATE p 1", "COUPON.SCAN 1 0", "COUPON.ISSUE 1"} {
		issuer.Check(line, "-NOPERM")
	}
	issuer.Send("MULTI\r\nINCR k\r\nSEQ.DROP k\r\nEXEC\r\n")
	if replies := issuer.Reply() + issuer.Reply() + issuer.Reply() + issuer.Reply(); !strings.Contains(replies, "-EXECABORT") {
		t.Errorf("got %q", replies)
	}
	issuer.Check("INCR k", ":1\r\n")
	reader.Check("GET k", resptest.Bulk("1"))
}

func TestNamedUsersLeaveNoDefaultUser(t *testing.T) {
	client := resptest.Dial(t, startWithConfig(t, users).Addr)
	for _, line := range []string{"AUTH ''", "AUTH default ''", "AUTH admin-secret", "AUTH admin read-secret", "AUTH Admin admin-secret", "AUTH admin admin-secre"} {
		client.Check(line, "-WRONGPASS")
	}
	client.Check("INCR k", "-NOAUTH")
}

func TestPrefixesConfineAUser(t *testing.T) {
	node := startWithConfig(t, users)
	admin, shop := logIn(t, node, "admin"), logIn(t, node, "shop")
	admin.Check("INCR bank:n", ":1")
	admin.Check("SADD bank:gifts BANKCODE", ":1")
	admin.Check("SPOP bank:gifts", resptest.Bulk("BANKCODE"))
	batch := batchID(t, admin.Do("COUPON.GENERATE", "bank:cards", "5"))
	for _, line := range []string{
		"INCR bank:n", "INCR shop", "INCR SHOP:n", "GET bank:n", "MGET shop:n bank:n", "EXISTS shop:n bank:n", "TYPE bank:n", "SET bank:n 9",
		"SEQ.INFO bank:n", "SEQ.DROP bank:n", "SPOP bank:cards", "SADD bank:gifts X", "COUPON.TAKE bank:cards me", "COUPON.POOL bank:cards",
		"COUPON.CHECK bank-code", "COUPON.CLAIM BANKCODE me", "COUPON.REDEEM BANKCODE r", "COUPON.RELEASE BANKCODE r", "COUPON.VOID CODE BANKCODE",
		"COUPON.BATCH " + batch, "COUPON.SCAN " + batch + " 0", "COUPON.ISSUE " + batch, "COUPON.VOID BATCH " + batch,
		"COUPON.IMPORT BEGIN bank:new", "COUPON.IMPORT ADD " + batch + " X", "COUPON.IMPORT ABORT " + batch,
	} {
		shop.Check(line, "-NOPERM")
	}

	shop.Send("INCR shop:n\r\nINCR bank:m\r\nINCR shop:n\r\nSADD cart:p A1\r\nSADD bank:gifts A2\r\nSADD cart:p A3\r\n")
	for _, want := range []string{":1", "-NOPERM", ":2", ":1", "-NOPERM", ":1"} {
		if got := shop.Reply(); !strings.HasPrefix(got, want) {
			t.Errorf("in a pipeline: got %q, want %s", got, want)
		}
	}
	shop.Check("KEYS *n", "*1\r\n"+resptest.Bulk("shop:n"))
	shop.Check("SCAN 0 TYPE set", "*2\r\n"+resptest.Bulk("0")+"*1\r\n"+resptest.Bulk("cart:p"))
	shop.Check("DBSIZE", ":2\r\n")
	admin.Check("DBSIZE", ":5\r\n")
	admin.Check("COUPON.REDEEM BANKCODE first", ":1")
}

func TestTLSWithAndWithoutClientCertificates(t *testing.T) {
	ours, other := resptest.NewIdentity(t), resptest.NewIdentity(t)
	node := testenv.StartNode(t, "--tls-cert", ours.CertFile, "--tls-key", ours.KeyFile)
	showing := func(certificates []tls.Certificate) bool {
		config := ours.Config.Clone()
		config.Certificates = certificates
		conn, err := tls.Dial("tcp", node.Addr, config)
		return err == nil && answersPing(t, conn)
	}
	if !showing(nil) || answersPing(t, resptest.Dial(t, node.Addr)) {
		t.Error("without --tls-ca, any TLS client and no plain one must be served")
	}
	node.Restart(t, "--tls-ca", ours.CertFile)
	if !showing(ours.Config.Certificates) || showing(nil) || showing(other.Config.Certificates) {
		t.Error("with --tls-ca, only a certificate that it signed must be served")
	}
}

func answersPing(t *testing.T, conn net.Conn) bool {
	client := resptest.On(t, conn)
	_, _ = io.WriteString(client, "PING\r\nQUIT\r\n")
	replies, _ := io.ReadAll(client)
	return strings.HasPrefix(string(replies), "+PONG")
}

func TestTheUnixSocketNeedsThePasswordAndOutlivesACrash(t *testing.T) {
	path := filepath.Join(t.TempDir(), "s")
	node := testenv.StartNode(t, "--unix", path, "--password", "sesame")
	node.Restart(t)
	conn, err := net.Dial("unix", path)
	if err != nil {
		t.Fatal(err)
	}
	client := resptest.On(t, conn)
	client.Check("INCR k", "-NOAUTH")
	client.Check("AUTH sesame", "+OK")
	client.Check("INCR k", ":1")
	for file, closed := range map[string]os.FileMode{path: 0o007, node.DataDir: 0o077} {
		if info, err := os.Stat(file); err != nil || info.Mode()&closed != 0 {
			t.Errorf("%s is open to others: %v, %v", file, info, err)
		}
	}
	node.Stop(t)
	if _, err := os.Stat(path); !os.IsNotExist(err) {
		t.Errorf("the socket is left: %v", err)
	}
}

func TestBeyondLoopbackNeedsAPassword(t *testing.T) {
	result := testenv.Run(t, "check", "--listen", "0.0.0.0:"+testenv.Port(testenv.FreeAddr(t)))
	if result.ExitCode == 0 || !strings.Contains(result.Stderr, "--no-auth") {
		t.Fatalf("got %+v", result)
	}
}

func TestNoSecretIsShown(t *testing.T) {
	const scrambleKey, code = "00112233445566778899aabbccddeeff", "TOPSECRETCODE"
	db := testenv.MySQL(t)
	for _, statement := range []string{"CREATE USER keeper IDENTIFIED BY 'dsn-secret'", "GRANT ALL ON " + db.Name + ".* TO keeper"} {
		if _, err := db.DB().Exec(statement); err != nil {
			t.Fatal(err)
		}
	}
	t.Cleanup(func() { _, _ = db.DB().Exec("DROP USER keeper") })
	node := startWithConfig(t, users, "--password", "default-secret", "--log-level", "debug",
		"--mysql", "keeper:dsn-secret@tcp("+db.Addr+")/"+db.Name, "--publish-redis", "redis://:publish-secret@"+testenv.FreeAddr(t))
	client := logIn(t, node, "default")
	client.Check("AUTH admin mistyped-secret", "-WRONGPASS")
	client.Check("SEQ.CREATE s SCRAMBLE 8 KEY "+scrambleKey, "+OK")
	client.Check("SEQ.NEXT s", "$8")
	client.Check("SADD p "+code, ":1")
	client.Check("COUPON.TAKE p me", resptest.Bulk(code))
	client.Check("COUPON.REDEEM "+code+" r", ":1")
	shown := map[string]string{}
	for _, line := range []string{"INFO everything", "CONFIG GET *", "CLIENT LIST", "NODES", "SEQ.INFO s", "COUPON.POOL p", "SEQ.CREATE s SCRAMBLE 9"} {
		shown[line] = client.Do(strings.Fields(line)...)
	}
	for _, path := range []string{"/", "/metrics", "/readyz"} {
		shown[path] = fetch(t, "http://default:default-secret@"+node.HTTPAddr+path)
	}
	node.Stop(t)
	shown["the log"] = node.Log()
	for where, text := range shown {
		for _, secret := range []string{"-secret", scrambleKey, code} {
			if strings.Contains(text, secret) {
				t.Errorf("%s shows %s:\n%s", where, secret, text)
			}
		}
	}
}

func fetch(t *testing.T, url string) string {
	t.Helper()
	response, err := http.Get(url) //nolint:gosec // the test's own node
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		t.Fatal(url, response.Status, err)
	}
	return string(body)
}
