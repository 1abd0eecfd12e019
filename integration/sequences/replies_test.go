package sequences

import (
	"strings"
	"testing"

	"idmint/integration/faults/talk"
	"idmint/testenv"
)

// scripts use keys of their own, so that they share a node.
var scripts = map[string]string{
	"counting": `
		GET a => (nil)
		EXISTS a => 0
		INCR a => 1
		incr a => 2
		INCRBY a 1 => 3
		INCRBY a 10 => 13
		INCRBY a 5000 => 5013
		INCR a => 5014
		GET a => 5014
		SEQ.NEXT a => 5015
		SEQ.NEXT a 1 => [5016]
		SEQ.NEXT a 3 => [5017 5018 5019]
		INCR A => 1
		MGET a unknown A => [5019 (nil) 1]
		EXISTS a unknown A => 2
		TYPE a => string
		TYPE unknown => none
		TTL a => -1
		TTL unknown => -2`,
	"bad counts": `
		INCRBY b 0 => (error) ERR
		INCRBY b -1 => (error) ERR
		INCRBY b 1.5 => (error) ERR value is not an integer or out of range
		INCRBY b +1 => (error) ERR value is not an integer or out of range
		INCRBY b 9223372036854775808 => (error) ERR value is not an integer or out of range
		SEQ.NEXT b 0 => (error) ERR
		SEQ.NEXT b -1 => (error) ERR
		SEQ.NEXT b 1000001 => (error) ERR
		SEQ.NEXT b 1 2 => (error) ERR
		SEQ.INFO b => (error) ERR
		EXISTS b => 0
		INCR b => 1`,
	"set": `
		SET c 100 => OK
		GET c => 100
		INCR c => 101
		SET c 101 => OK
		INCR c => 102
		SET c 101 => (error) ERR 102
		SET c 500 => OK
		GET c => 500
		INCR c => 501
		SET c 1000000 => OK
		INCR c => 1000001
		SET c ten => (error) ERR
		SET c -5 => (error) ERR
		SET c 2000000 EX 10 => (error) ERR
		INCR c => 1000002`,
	"set if absent": `
		SET d 0 NX => OK
		GET d => 0
		INCR d => 1
		SET d 0 nx => (nil)
		SETNX d 50 => 0
		INCR d => 2
		SETNX d2 41 => 1
		INCR d2 => 42`,
	"the end of the integers": `
		SET e 9223372036854775805 => OK
		INCRBY e 3 => (error) ERR
		INCR e => 9223372036854775806
		INCR e => 9223372036854775807
		INCR e => (error) ERR
		GET e => 9223372036854775807
		SEQ.CREATE e2 STRICT START 9223372036854775807 => OK
		INCR e2 => 9223372036854775807
		INCR e2 => (error) ERR`,
	"create": `
		SEQ.CREATE f START 1000 STEP 10 => OK
		seq.create f step 10 start 1000 => OK
		SEQ.CREATE f START 1001 STEP 10 => (error) ERR
		SEQ.CREATE f START 1000 STEP 10 STRICT => (error) ERR
		EXISTS f => 1
		INCR f => 1000
		SEQ.CREATE f START 1000 STEP 10 => OK
		INCR f => 1001`,
	"bad definitions": `
		SEQ.CREATE g START 10 MAX 9 => (error) ERR START 9
		SEQ.CREATE g START -1 => (error) ERR START
		SEQ.CREATE g STEP 0 => (error) ERR STEP
		SEQ.CREATE g START => (error) ERR
		SEQ.CREATE g FASTER => (error) ERR
		SEQ.CREATE g SCRAMBLE 5 => (error) ERR 6 15
		SEQ.CREATE g SCRAMBLE 16 => (error) ERR 6 15
		SEQ.CREATE g SCRAMBLE 8 KEY xyz => (error) ERR KEY
		SEQ.CREATE g SCRAMBLE 8 KEY 00ff => (error) ERR KEY
		SEQ.CREATE g SCRAMBLE 6 START 1000000 => (error) ERR
		SEQ.CREATE g KEY 000102030405060708090a0b0c0d0e0f => (error) ERR
		SEQ.CREATE g TZ UTC => (error) ERR
		SEQ.CREATE g FORMAT {yyyy} => (error) ERR {n
		SEQ.CREATE g FORMAT {week}{n:3} => (error) ERR week
		SEQ.CREATE g FORMAT {n:3} TZ Mars/Olympus => (error) ERR Mars/Olympus
		EXISTS g => 0
		INCR g => 1`,
	"limit": `
		SEQ.CREATE h MAX 5 => OK
		INCRBY h 6 => (error) ERR MAX
		SEQ.NEXT h 6 => (error) ERR MAX
		SEQ.NEXT h 4 => [1 2 3 4]
		INCRBY h 2 => (error) ERR MAX
		INCR h => 5
		INCR h => (error) ERR MAX
		SEQ.ALTER h MAX 7 => OK
		SEQ.NEXT h 2 => [6 7]
		INCR h => (error) ERR MAX
		SEQ.ALTER h MAX 9223372036854775807 => OK
		INCR h => 8
		SEQ.ALTER h MAX 9 => OK
		INCR h => 9
		INCR h => (error) ERR MAX`,
	"strict": `
		SEQ.CREATE i STRICT MAX 20 => OK
		INCR i => 1
		INCRBY i 10 => 11
		SEQ.NEXT i 2 => [12 13]
		GET i => 13
		SET i 12 => (error) ERR
		SET i 17 => OK
		INCRBY i 4 => (error) ERR MAX
		INCRBY i 3 => 20
		INCR i => (error) ERR MAX`,
	"take": `
		SEQ.CREATE j STRICT => OK
		SEQ.TAKE j first => 1
		SEQ.TAKE j second => 2
		SEQ.TAKE j first => 1
		SEQ.TAKE j First => 3
		INCR j => 4
		SEQ.CREATE j:x STRICT START 70 => OK
		SEQ.TAKE j:x first => 70
		SEQ.TAKE j x:first => 5
		INCR j2 => 1
		SEQ.TAKE j2 first => (error) ERR STRICT
		SEQ.TAKE j3 first => (error) ERR
		EXISTS j3 => 0`,
	"alter": `
		INCR k => 1
		SEQ.ALTER k STEP 50 => OK
		INCR k => 2
		SEQ.ALTER k STRICT => OK
		INCR k => 3
		SEQ.TAKE k ref => 4
		SEQ.ALTER k SEGMENT => OK
		INCR k => 5
		SEQ.ALTER k STRICT SEGMENT => (error) ERR
		SEQ.ALTER k STEP 0 => (error) ERR STEP
		SEQ.ALTER k START 1 => (error) ERR
		SEQ.ALTER k2 STRICT => (error) ERR
		EXISTS k2 => 0`,
	"drop": `
		SEQ.CREATE l STRICT => OK
		INCRBY l 7 => 7
		SEQ.DROP l => OK
		EXISTS l => 0
		GET l => (nil)
		KEYS l => []
		SEQ.CREATE l STRICT START 1 => OK
		INCR l => 8
		SEQ.DROP l => OK
		SEQ.CREATE l SCRAMBLE 8 => (error) ERR
		SADD l code => (error) WRONGTYPE
		INCR l => 9
		SEQ.CREATE l2 FORMAT A{n:2} => OK
		SEQ.NEXT l2 => A01
		SEQ.DROP l2 => OK
		SEQ.CREATE l2 => (error) ERR
		SEQ.CREATE l2 FORMAT B{n:2} => (error) ERR
		INCR l2 => (error) ERR
		SEQ.CREATE l2 FORMAT A{n:2} => OK
		SEQ.NEXT l2 => A02`,
	"format": `
		SEQ.CREATE m FORMAT T-{n:2} START 97 => OK
		SEQ.NEXT m => T-97
		INCR m => (error) ERR SEQ.NEXT
		INCRBY m 2 => (error) ERR SEQ.NEXT
		SET m 98 => (error) ERR
		SEQ.NEXT m 3 => (error) ERR
		SEQ.NEXT m 2 => [T-98 T-99]
		SEQ.NEXT m => (error) ERR
		SEQ.CREATE m2 STRICT FORMAT INV{n:4} => OK
		SEQ.TAKE m2 order => INV0001
		SEQ.NEXT m2 => INV0002
		SEQ.TAKE m2 order => INV0001`,
	"commands that would repeat IDs": `
		INCR n => 1
		DEL n => (error) ERR SEQ.DROP
		UNLINK n => (error) ERR
		EXPIRE n 1 => (error) ERR
		PEXPIREAT n 1 => (error) ERR
		DECR n => (error) ERR
		DECRBY n 1 => (error) ERR
		GETSET n 0 => (error) ERR
		FLUSHALL => (error) ERR
		FLUSHDB => (error) ERR
		INCR n => 2`,
	"one key space": `
		SADD o code => 1
		INCR o => (error) WRONGTYPE
		GET o => (error) WRONGTYPE
		MGET o => [(nil)]
		SET o 1 => (error) WRONGTYPE
		SEQ.CREATE o => (error) WRONGTYPE
		SEQ.DROP o => (error) WRONGTYPE
		SPOP o => code
		INCR o2 => 1
		SPOP o2 => (error) WRONGTYPE`,
	"long names": `
		INCR ` + strings.Repeat("p", 255) + ` => 1
		INCR ` + strings.Repeat("p", 256) + ` => (error) ERR 255
		SEQ.CREATE ` + strings.Repeat("q", 255) + ` STRICT FORMAT R{n:1} => OK
		SEQ.TAKE ` + strings.Repeat("q", 255) + " " + strings.Repeat("r", 255) + ` => R1
		SEQ.TAKE ` + strings.Repeat("q", 255) + " " + strings.Repeat("r", 256) + ` => (error) ERR 255`,
}

func TestReplies(t *testing.T) {
	onEachStore(t, func(t *testing.T, node *testenv.Node, _ *talk.Conn) {
		for name, script := range scripts {
			t.Run(name, func(t *testing.T) { talk.To(t, node).Script(script) })
		}
	})
}
