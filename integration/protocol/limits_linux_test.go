package protocol_test

import (
	"fmt"
	"io"
	"os"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"idmint/server/resptest"
	"idmint/testenv"
)

var incr = resptest.Encode("INCR", "k")

func integers(first, last int) string {
	var replies []byte
	for n := first; n <= last; n++ {
		replies = append(strconv.AppendInt(append(replies, ':'), int64(n), 10), "\r\n"...)
	}
	return string(replies)
}

// peakMiB returns the most memory that the node has had resident.
func peakMiB(t *testing.T, node *testenv.Node) int {
	t.Helper()
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", node.Pid()))
	if err != nil {
		t.Fatal(err)
	}
	kib, _ := strconv.Atoi(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1]))
	t.Logf("peak resident memory: %d MiB", kib>>10)
	return kib >> 10
}

func TestThreeMillionCommandsBeforeTheFirstRead(t *testing.T) {
	const n = 3_000_000
	client := resptest.Dial(t, testenv.StartNode(t).Addr)
	client.Send(strings.Repeat(incr, n))
	client.Expect(integers(1, n))

	client.Send("MULTI\r\n" + strings.Repeat(incr, n) + "EXEC\r\n")
	client.Expect(fmt.Sprintf("+OK\r\n%s*%d\r\n%s", strings.Repeat("+QUEUED\r\n", n), n, integers(n+1, 2*n)))
}

func TestAPipelineOfNewKeysKeepsItsOrder(t *testing.T) {
	testenv.EachStore(t, func(t *testing.T, storeArgs []string) {
		client := resptest.Dial(t, testenv.StartNode(t, storeArgs...).Addr)
		var input, want strings.Builder
		for i := 1; i <= 3000; i++ {
			fmt.Fprintf(&input, "INCRBY k%d %d\r\nINCRBY k%d 1\r\n", i, i, i)
			want.WriteString(integers(i, i+1))
		}
		client.Send(input.String())
		client.Expect(want.String())
		client.Check("DBSIZE", ":3000\r\n")
	})
}

func TestInputPastALimitIsRefused(t *testing.T) {
	node := testenv.StartNode(t)
	bystander := resptest.Dial(t, node.Addr)
	for input, want := range map[string]string{
		"*1048577\r\n":                       "invalid multibulk length",
		"*2\r\n$4\r\nECHO\r\n$67108865\r\n":  "invalid bulk length",
		"*1\r\n$4\r\nPINGxx":                 "a bulk string must end with CRLF",
		"ECHO " + strings.Repeat("x", 1<<16): "too big inline request",
		"POST / HTTP/1.1\r\n\r\nINCR k\r\n":  "this port speaks the Redis protocol, not HTTP",
	} {
		client := resptest.Dial(t, node.Addr)
		client.Send(input)
		if got := client.Rest(); got != "-ERR Protocol error: "+want+"\r\n" {
			t.Errorf("%.30q: got %q", input, got)
		}
	}
	bystander.Check("INCR k", ":1")
	bystander.Check("INCR "+strings.Repeat("k", 255), ":1")
	bystander.Check("INCR "+strings.Repeat("k", 256), "-ERR the key has 256 bytes; the limit is 255")
	bystander.Check("UUID.NEXT 1000001", "-ERR count must be from 1 to 1000000")
	if large := strings.Repeat("x", 64<<20-100); bystander.Do("ECHO", large) != resptest.Bulk(large) {
		t.Error("the largest command does not come back")
	}
}

func TestTenThousandIdleConnectionsAreSmall(t *testing.T) {
	node := testenv.StartNode(t)
	for i := range 10_000 {
		resptest.Dial(t, node.Addr).Check("INCR k", fmt.Sprintf(":%d\r\n", i+1))
	}
	if got := resptest.Dial(t, node.Addr).Rest(); got != "-ERR max number of clients reached\r\n" {
		t.Errorf("one more got %q", got)
	}
	if peak := peakMiB(t, node); peak >= 200 {
		t.Errorf("they cost %d MiB", peak)
	}
	node.Stop(t)
}

func TestSlowSendersCostOnlyWhatTheySend(t *testing.T) {
	node := testenv.StartNode(t)
	var slow []*resptest.Client
	for range 200 {
		slow = append(slow, resptest.Dial(t, node.Addr))
	}
	bystander := resptest.Dial(t, node.Addr)
	for i, b := range "*1000000\r\n$60000000\r\nxxxx" {
		for _, client := range slow {
			client.Send(string(b))
		}
		bystander.Check("INCR k", integers(i+1, i+1))
	}
	if peak := peakMiB(t, node); peak >= 100 {
		t.Errorf("they cost %d MiB", peak)
	}
}

func TestClientsThatNeverReadAreDroppedAndOthersServed(t *testing.T) {
	const clients = 6 // at 256 MiB each, more than the total
	node := testenv.StartNode(t)
	for range clients {
		resptest.Dial(t, node.Addr).Send(strings.Repeat("OBJECTID.NEXT 1000000\r\n", 100))
	}
	bystander := resptest.Dial(t, node.Addr)
	testenv.Eventually(t, "all are dropped", func() bool {
		bystander.Check("INCR k", ":")
		return strings.Contains(bystander.Do("INFO", "stats"), fmt.Sprintf("evicted_clients:%d\r\n", clients))
	})
	// They asked for 18 GiB. The collector may let the heap reach twice the budget and the replies being made.
	if peak := peakMiB(t, node); peak >= 3<<10 {
		t.Errorf("they cost %d MiB", peak)
	}
}

func TestSIGTERMAnswersEveryCommandThatRan(t *testing.T) {
	node := testenv.StartNode(t)
	client := resptest.Dial(t, node.Addr)
	client.Send(strings.Repeat(incr, 1_000_000))
	go func() {
		for more := strings.Repeat(incr, 1000); ; {
			if _, err := io.WriteString(client.Conn, more); err != nil {
				return
			}
		}
	}()
	node.Signal(syscall.SIGTERM)
	got := client.Rest()
	_ = client.Close()
	answered := strings.Count(got, "\n")
	if code := node.Wait(t); code != 0 || answered == 0 || got != integers(1, answered) {
		t.Fatalf("exit code %d after %d replies", code, answered)
	}
	node.Restart(t)
	resptest.Dial(t, node.Addr).Check("INCR k", integers(answered+1, answered+1))
}
