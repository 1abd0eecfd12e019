package protocol_test

import (
	"fmt"
	"math/rand/v2"
	"net"
	"slices"
	"strings"
	"testing"

	"idmint/server/resptest"
	"idmint/testenv"
)

// pair is idmint and a real Redis, which are sent the same bytes.
type pair struct {
	idmint, redis string
	scripts       int
}

func exchange(t *testing.T, addr, input string) string {
	t.Helper()
	client := resptest.Dial(t, addr)
	defer client.Close()
	client.Send(input)
	_ = client.Conn.(*net.TCPConn).CloseWrite()
	return client.Rest()
}

// replies runs a script on new connections. In it, @ stands for a name that no other script uses.
// What HELLO replies describes the server, so an opening HELLO is cut off by the marker after it.
func (p *pair) replies(t *testing.T, opening, script string) (ours, theirs string) {
	t.Helper()
	p.scripts++
	script = strings.ReplaceAll(script, "@", fmt.Sprintf("s%04d", p.scripts))
	if opening == "" {
		return exchange(t, p.idmint, script), exchange(t, p.redis, script)
	}
	script = opening + "\r\nECHO opened\r\n" + script
	_, ours, _ = strings.Cut(exchange(t, p.idmint, script), "opened")
	_, theirs, _ = strings.Cut(exchange(t, p.redis, script), "opened")
	return ours, theirs
}

func (p *pair) compare(t *testing.T, opening, script string) {
	t.Helper()
	if ours, theirs := p.replies(t, opening, script); ours != theirs || opening != "" && ours == "" {
		t.Errorf("%q %.600q\nidmint: %.900q\n redis: %.900q", opening, script, ours, theirs)
	}
}

func lines(script string) string { return strings.ReplaceAll(script, "; ", "\r\n") + "\r\n" }

var sharedScripts = []string{
	"INCR @; incr @; InCr @; GET @; INCRBY @ 10; INCRBY @ 1; GET @; MGET @ @x @; INCR @A; INCR @a; INCR '@a '",
	`GET @; MGET @; EXISTS @; TYPE @; TTL @; PTTL @; INCR "@\x00\xff\r\n"; GET "@\x00\xff\r\n"; GET @`,
	"SET @ 100; GET @; INCR @; SET @ 101; SET @ 5000000000; INCR @; SET @ 1 NX; SETNX @ 1; GET @",
	"SETNX @ 0; GET @; INCR @; SET @b 7 nx; SET @b 9 NX; INCRBY @b 5000; INCR @b",
	"SET @ 9223372036854775805; INCR @; INCR @; INCR @; INCR @; GET @; INCRBY @ 5",
	"SET @ 9223372036854775800; INCRBY @ 8; INCRBY @ 3; INCRBY @ 3; INCRBY @ 3; INCR @",
	"INCRBY @ x; INCRBY @ +1; INCRBY @ 01; INCRBY @ 1.0; INCRBY @ ''; INCRBY @ ' 1'; INCRBY @ -0; INCRBY @ 9223372036854775808; EXISTS @",
	"INCR; INCR a b; INCRBY a; INCRBY a 1 2; GET; GET a b; MGET; SET a; SETNX a; SETNX a 1 2; SET @ 1 NOPE; SET @ 1 NX XX",
	"INCR @; EXISTS @ @ @x; TYPE @; TTL @; PTTL @; EXISTS; TYPE; TYPE a b; TTL; DBSIZE x; KEYS; KEYS @; KEYS @x*",
	"SADD @ @A @B @A; SADD @ @B @C; SCARD @; SISMEMBER @ @A; SISMEMBER @ @Z; TYPE @; EXISTS @; TTL @",
	"SADD @ @A; SPOP @; SPOP @; SPOP @ 2; SCARD @; SISMEMBER @ @A; SADD @ @B; SPOP @ 0; SPOP @ 5",
	"SADD @ @A; SPOP @ 1; SPOP @ 1; SPOP @ 1; SADD @ @B; SADD @ @B; SADD @ @C; SCARD @",
	"SPOP @; SPOP @ 2; SPOP @ 0; SCARD @; SISMEMBER @ x; EXISTS @",
	"SADD @ @A; SPOP @ -1; SPOP @ x; SPOP @ 1.5; SPOP @ 1 2; SPOP; SADD @; SCARD; SCARD a b; SISMEMBER @; SCARD @",
	"INCR @; SADD @ @A; SPOP @; SPOP @ 2; SPOP @ 0; SCARD @; SISMEMBER @ @A; INCR @",
	"SADD @ @A; INCR @; INCRBY @ 2; GET @; MGET @ @; SETNX @ 1; SET @ 1 NX; SCARD @",
	"SCAN; SCAN x; SCAN 0 COUNT; SCAN 0 COUNT 0; SCAN 0 COUNT x; SCAN 0 NOPE 1; SCAN 0 MATCH; SCAN 0 MATCH @ COUNT 1 COUNT 10000",
	"INCR @a; SADD @b @A; SCAN 0 COUNT 10000 MATCH @* TYPE set; SCAN 0 type STRING match @* count 10000",
	`PING; PING x; PING a b; ECHO; ECHO ""; ECHO a b; ECHO "\x00\xff\r\n"; SELECT 0; SELECT x; SELECT; TIME x; UNWATCH; UNWATCH x`,
	"NOPE; nope a b; NOPE " + strings.Repeat("abcdefghij ", 20) + "; " + strings.Repeat("n", 200) + " " + strings.Repeat("a", 200) + `; "a\r\nb" "c\nd"; ""`,
	"MULTI; INCR @; INCR @; GET @; SADD @ x; PING; EXEC; EXEC; DISCARD; MULTI; EXEC",
	"MULTI; MULTI; INCR @; EXEC; MULTI; INCR @; DISCARD; GET @; MULTI; INCRBY @ x; INCR @; UNWATCH; EXEC",
	"MULTI; INCR @; NOPE; INCR @; EXEC; GET @; MULTI; INCR; EXEC; MULTI; NOPE; DISCARD; MULTI; INCR @; EXEC",
	"MULTI; INCR @; EXEC x; EXEC; GET @; EXEC x; MULTI x; MULTI; DISCARD x; EXEC; MULTI; CLIENT NOPE; EXEC",
	"MULTI; INCR @; RESET; EXEC; GET @; RESET x; MULTI; INCR @; QUIT; EXEC",
	"INCR @; QUIT now; INCR @",
	"CLIENT GETNAME; CLIENT SETNAME a; client getname; CLIENT SETNAME 'a b'; CLIENT SETNAME ''; CLIENT GETNAME; CLIENT SETNAME b; RESET; CLIENT GETNAME",
	"CLIENT; CLIENT NOPE; CLIENT SETNAME; CLIENT ID x; CLIENT TRACKING OFF; CONFIG; CONFIG GET; CONFIG NOPE; COMMAND NOPE; COMMAND COUNT x",
	"CONFIG GET save; CONFIG GET appendonly; CONFIG GET nope; CONFIG GET maxmemory-p*; COMMAND INFO nope; COMMAND DOCS nope; INFO nope; INFO cluster",
	"HELLO 1; HELLO 4; HELLO x; HELLO 3 NOPE; HELLO 3 AUTH a; HELLO 3 SETNAME; HELLO 3 AUTH a b; HELLO 2 SETNAME 'a b'; GET @",
	"AUTH; AUTH x; AUTH default x; AUTH other x; AUTH a b c",
}

var framingScripts = []string{
	"\r\n\n   \r\nPING\nPING\r\n", "*0\r\n*-1\r\n*-7\r\nPING\r\n", "\t ECHO \t a  \r\n", "PING", "*2\r\n$4\r\nECHO\r\n$3\r\na",
	`ECHO "a\x4g\x41\q\"\\\a\b\t"` + "\n", `ECHO 'a\'b\n"'` + "\n", `ECHO a"b c"` + "\n", `ECHO "\x4"` + "\n",
	"PING\r\nECHO \"a\r\nPING\r\n", "ECHO 'a\r\n", "ECHO \"a\"b\r\n", "ECHO 'a'b\r\n", "ECHO \"a\\\r\n", "ECHO \"a\\\"\n",
	"PING\r\n*x\r\nPING\r\n", "*\r\n", "*01\r\n", "*+1\r\n", "* 1\r\n", "*9223372036854775807\r\n", "*99999999999999999999\r\n",
	"*1\r\n+PING\r\n", "*1\r\n*1\r\n", "*1\r\n$x\r\n", "*1\r\n$\r\n", "*1\r\n$-1\r\n", "*1\r\n$-2\r\n", "*1\r\n$04\r\nPING\r\n",
	"*1\r\n$9223372036854775807\r\n", "*1\r\n$0\r\n\r\n", "$4\r\nPING\r\n",
}

var passwordScripts = []string{
	"PING; INCR @; NOPE; INCR; MULTI; EXEC; HELLO; HELLO 3; CLIENT ID; RESET; QUIT",
	"AUTH wrong; AUTH other sesame; AUTH default wrong; HELLO 3 AUTH default wrong; AUTH ''; PING",
	"AUTH sesame; INCR @; AUTH wrong; INCR @; RESET; INCR @; AUTH default sesame; INCR @",
	"*11", "*1\r\n$16385", "AUTH sesame; " + resptest.Encode(strings.Fields("MGET a b c d e f g h i j k")...),
}

func TestRepliesMatchRedis(t *testing.T) {
	testenv.EachStore(t, func(t *testing.T, storeArgs []string) {
		p := &pair{idmint: testenv.StartNode(t, storeArgs...).Addr, redis: testenv.StartRedis(t).Addr}
		random := rand.New(rand.NewPCG(1, 2)) //nolint:gosec // a seeded test
		for _, opening := range []string{"HELLO 2", "HELLO 3"} {
			for _, script := range sharedScripts {
				p.compare(t, opening, lines(script))
			}
			for range 10 {
				p.compare(t, opening, randomPipeline(random))
			}
			p.compareUnordered(t, opening)
		}
		for _, script := range framingScripts {
			p.compare(t, "", script)
		}
		for range 200 {
			p.compare(t, "", "ECHO "+randomPicks(random, 6, `"`, `"`, `'`, `\`, `\x`, " ", "\t", "4", "a", "n")+"\r\n")
		}
	})
}

func (p *pair) compareUnordered(t *testing.T, opening string) {
	t.Helper()
	scripts := []string{"SADD @ @A @B @C; SPOP @; SPOP @; SPOP @; SPOP @", "SADD @ @A @B @C @D @E; SPOP @ 2; SPOP @ 2; SPOP @ 2; SPOP @ 2"}
	for _, pattern := range []string{"*", "?", "a*", "[ab]", "[^a]*", "[a-c]?", `\*`, "*b", "[b", `[\*a]`} {
		scripts = append(scripts, "INCR @a; INCR @b; INCR @ab; INCR @*; SADD @cb @A; KEYS @"+pattern)
	}
	sorted := func(replies string) []string { return slices.Sorted(strings.Lines(replies)) }
	for _, script := range scripts {
		if ours, theirs := p.replies(t, opening, lines(script)); !slices.Equal(sorted(ours), sorted(theirs)) {
			t.Errorf("%q\nidmint: %q\n redis: %q", script, ours, theirs)
		}
	}
}

func randomPicks(random *rand.Rand, count int, choices ...string) string {
	var picks strings.Builder
	for range count {
		picks.WriteString(choices[random.IntN(len(choices))])
	}
	return picks.String()
}

// randomPipeline mixes runs, stretches, new keys and transactions.
func randomPipeline(random *rand.Rand) string {
	var script strings.Builder
	for range 25 {
		command := randomPicks(random, 1, "INCR #", "INCR #", "INCRBY # 1", "INCRBY # 700", "GET #", "MGET # @a", "SETNX # 50",
			"EXISTS #", "TYPE #", "SADD # #X", "SADD # #Y #Z", "SCARD #", "SISMEMBER # #Y", "MULTI", "EXEC")
		for range 1 + random.IntN(4) {
			key := "@" + randomPicks(random, 1, "a", "b", "c", "d", "e", "f")
			script.WriteString(strings.Repeat(strings.ReplaceAll(command, "#", key)+"\r\n", 1+random.IntN(3)))
		}
	}
	return script.String() + "EXEC\r\n"
}

func TestRepliesMatchRedisBehindAPassword(t *testing.T) {
	node := testenv.StartNode(t, "--password", "sesame")
	p := &pair{idmint: node.Addr, redis: testenv.StartRedis(t, "--requirepass", "sesame").Addr}
	for _, script := range passwordScripts {
		p.compare(t, "", lines(script))
	}
	p.compare(t, "hello 3 auth default sesame setname me", lines("CLIENT GETNAME; GET @"))
}
