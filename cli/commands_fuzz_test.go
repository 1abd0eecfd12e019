package cli

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"idmint/server"
	"idmint/server/resptest"
)

// laborious matches the numbers that are allowed as counts, but would keep the node busy for long.
var laborious = regexp.MustCompile(`^[1-9]\d{4,8}$`)

// scriptRequests cuts a script at newlines and spaces, and counts the commands.
func scriptRequests(script string, repeat int) (requests []server.Request, count int) {
	const maxLines = 6
	for line := range strings.SplitSeq(script, "\n") {
		args := bytes.Split([]byte(line), []byte(" "))
		for i, arg := range args {
			if laborious.Match(arg) {
				args[i] = arg[:4]
			}
		}
		if requests = append(requests, server.Request{Args: args, Repeat: repeat}); len(requests) == maxLines {
			break
		}
	}
	return requests, len(requests) * repeat
}

// FuzzCommands requires that whatever is sent, nothing panics and each command gets one well-formed reply.
func FuzzCommands(f *testing.F) {
	p := runParts(f)
	for i, script := range fuzzScripts {
		f.Add(script, uint8(i))
	}
	answer := func(requests []server.Request) ([]byte, error) {
		session := p.table.Open(context.Background(), unflushed{})
		defer session.Close()
		return session.Serve(requests, nil)
	}
	list, _ := scriptRequests("COMMAND LIST", 1)
	names, _ := answer(list)
	for _, name := range regexp.MustCompile(`[a-z.|]+`).FindAllString(string(names), -1) {
		for _, args := range []string{"", " k", " k 2", " p 0 -1", "  " + strconv.Itoa(1<<63-1)} {
			f.Add(strings.ReplaceAll(name, "|", " ")+args, uint8(len(args)))
		}
	}
	f.Fuzz(func(t *testing.T, script string, repeat uint8) {
		requests, count := scriptRequests(script, 1+int(repeat%3))
		out, quit := answer(requests)
		answered := 0
		for replies := bufio.NewReader(bytes.NewReader(out)); ; answered++ {
			if _, err := replies.Peek(1); err != nil {
				break
			}
			if err := resptest.CopyReply(io.Discard, replies); err != nil {
				t.Fatalf("%v in %.500q", err, out)
			}
		}
		if answered != count && quit == nil {
			t.Fatalf("%d commands got %d replies: %.500q", count, answered, out)
		}
	})
}

var fuzzScripts = []string{
	"INCR a\nINCR b\nINCRBY a 9223372036854775807\nSET b 5 NX\nMGET a b\nSEQ.INFO a",
	"SEQ.CREATE s START 5 MAX 9 STEP 2 STRICT\nSEQ.TAKE s r\nSEQ.NEXT s 3\nSEQ.ALTER s SEGMENT MAX 20 ABOVE 12\nSEQ.DROP s",
	"SEQ.CREATE x SCRAMBLE 6 KEY 00112233445566778899aabbccddeeff\nINCR x\nSEQ.NEXT x 2\nSEQ.DECODE x 123456",
	"SEQ.CREATE f FORMAT I-{yyyy}{MM}{dd}-{n:2} TZ Asia/Tokyo\nSEQ.NEXT f 60\nSEQ.INFO f",
	"SNOWFLAKE.CREATE g LAYOUT sonyflake BITS 41 10 12 TICK 1 EPOCH 2026-01-01T00:00:00Z WORKERS 1 9 LEAD 5\nSNOWFLAKE.NEXT g 3\nSNOWFLAKE.INFO g",
	"HELLO 3 SETNAME n\nSNOWFLAKE.DECODE twitter 1307025659294674945\nOBJECTID.DECODE 7fffffff0000000000000000\nUUID.NEXT V4 2\nNODES",
	"SADD p A-1 b2\nSADD p C3\nSPOP p 2\nCOUPON.TAKE p o\nCOUPON.OWNED p o\nSISMEMBER p a1",
	"COUPON.CLAIM A1 o\nCOUPON.REDEEM A1 r OWNER o\nCOUPON.RELEASE A1 r\nCOUPON.CHECK a1\nCOUPON.VOID CODE B2",
	"COUPON.GENERATE q 20 NAME n PATTERN X-#### ALPHABET digits EXPIRES 2099-01-01T00:00:00Z DENSE\nSPOP q\nCOUPON.POOL q",
	"COUPON.REFILL r 2 5 PATTERN ######## ALPHABET readable VALID 3\nCOUPON.REFILL r OFF\nCOUPON.SCAN 1 0 COUNT 5\nCOUPON.VOID BATCH 1 UNISSUED",
	"MULTI\nINCR a\nSADD p D4\nSCAN 0 MATCH [a-c]* COUNT 5 TYPE set\nEXEC\nQUIT",
}
