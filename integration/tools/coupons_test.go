package tools_test

import (
	"encoding/csv"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"idmint/testenv"
)

func popAll(t *testing.T, node *testenv.Node, pool string) []string {
	t.Helper()
	codes, err := node.Client().SPopN(t.Context(), pool, 1_000_000).Result()
	must(t, err)
	return codes
}

func expectPool(t *testing.T, node *testenv.Node, pool string, want ...string) {
	t.Helper()
	got := slices.Sorted(slices.Values(popAll(t, node, pool)))
	if want = slices.Sorted(slices.Values(want)); !slices.Equal(got, want) {
		t.Errorf("pool %s holds %d codes, %.200q; want %d, %.200q", pool, len(got), fmt.Sprint(got), len(want), fmt.Sprint(want))
	}
}

func batchIDs(t *testing.T, node *testenv.Node, pool string) []string {
	t.Helper()
	ids, err := node.Client().Do(t.Context(), "COUPON.BATCHES", pool).StringSlice()
	must(t, err)
	return ids
}

func numbered(prefix string, count int) []string {
	codes := make([]string, count)
	for i := range codes {
		codes[i] = fmt.Sprintf("%s%07d", prefix, i)
	}
	return codes
}

func TestGenerate(t *testing.T) {
	node := testenv.StartNode(t)
	args := []string{"coupons", "generate", "gift", "50", "--name", "spring", "--pattern", "G-##########", "--alphabet", "digits"}
	first := testenv.Run(t, against(node.Addr, args...)...)
	contains(t, first.Stdout, "live", "50 codes")
	if again := succeed(t, node, args...); again != first.Stdout || first.Stderr != "" {
		t.Errorf("printed %+v, then %q", first, again)
	}
	codes := popAll(t, node, "gift")
	if len(codes) != 50 || !regexp.MustCompile(`^G-\d{10}$`).MatchString(codes[0]) {
		t.Errorf("got %q", codes)
	}
	contains(t, fail(t, node, "coupons", "generate", "pin", "50", "--pattern", "###").Stderr, "DENSE")
	contains(t, succeed(t, node, "coupons", "generate", "pin", "50", "--pattern", "###", "--dense"), "50 codes")
}

func TestProgressShowsOnATerminal(t *testing.T) {
	node := testenv.StartNode(t)
	onTerminal := []string{"-c", "import pty, sys; pty.spawn(sys.argv[1:])", testenv.Binary(t)}
	args := against(node.Addr, "coupons", "import", "p", writeFile(t, "A1\nB2\n"))
	contains(t, testenv.Output(t, exec.Command(testenv.Program(t, "python3"), append(onTerminal, args...)...)), "uploading", "%", "2 new codes")
}

func TestALostReplyNeverStartsASecondBatch(t *testing.T) {
	node := testenv.StartNode(t)
	through := func(marker string, args ...string) testenv.Result {
		loseReply := &testenv.Interception{Request: regexp.MustCompile(marker), BeforeReply: func() bool { return false }}
		return testenv.Run(t, against(testenv.Intercept(t, node.Addr, loseReply), args...)...)
	}
	contains(t, through("COUPON.GENERATE", "coupons", "generate", "GENERATE", "10").Stdout, "10 codes")
	for _, step := range []string{"ADD", "COMMIT"} {
		codes := numbered(step, 10)
		result := through(step, "coupons", "import", strings.ToLower(step), writeFile(t, strings.Join(codes, "\n")))
		contains(t, result.Stdout, "10 new codes", "0 already known")
		expectPool(t, node, strings.ToLower(step), codes...)
	}
	contains(t, through("BEGIN", "coupons", "import", "begin", writeFile(t, "A1")).Stderr, "nothing was imported")
	for _, pool := range []string{"GENERATE", "add", "commit", "begin"} {
		if ids := batchIDs(t, node, pool); len(ids) != 1 {
			t.Errorf("pool %s has the batches %q", pool, ids)
		}
	}
}

func TestImport(t *testing.T) {
	testenv.EachStore(t, func(t *testing.T, store []string) {
		node := testenv.StartNode(t, store...)
		must(t, node.Client().SAdd(t.Context(), "other", "old-1").Err())
		file := writeFile(t, "\ufeffSpring sale;\r\n\r\nowner;Code\r\nann; 00123 \r\n;\r\nbob;ab-1\r\ncy;AB1\r\ndi;OLD1\r\n")
		contains(t, succeed(t, node, "coupons", "import", "p", file, "--dry-run"), "00123\nab-1\nAB1\nOLD1\n")
		contains(t, succeed(t, node, "coupons", "import", "p", file), "2 new codes", "2 already known")
		contains(t, succeed(t, node, "coupons", "import", "p", file), "0 new codes", "4 already known")
		expectPool(t, node, "p", "00123", "ab-1")

		contains(t, succeed(t, node, "coupons", "import", "q", writeFile(t, "Voucher\nV1\n"), "--column", "voucher"), "1 new")
		expectPool(t, node, "q", "V1")

		must(t, node.Client().Incr(t.Context(), "orders").Err())
		contains(t, fail(t, node, "coupons", "import", "orders", file).Stderr, "WRONGTYPE")
	})
}

func TestABadFileLeavesNoTrace(t *testing.T) {
	node := testenv.StartNode(t)
	result := fail(t, node, "coupons", "import", "p", writeFile(t, "code\nA1\n4.11122E+15\n"))
	contains(t, result.Stderr, "codes.csv: line 3", "4.11122E+15", "scientific notation", "nothing was imported")
	if keys, err := node.Client().DBSize(t.Context()).Result(); keys != 0 || err != nil || result.Stdout != "" {
		t.Errorf("%d keys, %v, stdout %q", keys, err, result.Stdout)
	}
}

func TestAnImportThatBreaksOffReleasesItsCodes(t *testing.T) {
	node := testenv.StartNode(t)
	for name, breakOff := range map[string]func(*testenv.Process, io.Writer){
		"mangled":     func(_ *testenv.Process, stdin io.Writer) { _, _ = io.WriteString(stdin, "4.1E+15\n") },
		"interrupted": func(p *testenv.Process, _ io.Writer) { p.Signal(os.Interrupt) },
	} {
		t.Run(name, func(t *testing.T) {
			codes := numbered(name, 100_001) // more than one command takes
			cmd := testenv.Command(t, against(node.Addr, "coupons", "import", name, "-")...)
			stdin, err := cmd.StdinPipe()
			must(t, err)
			process := testenv.Start(t, cmd)
			_, err = io.WriteString(stdin, strings.Join(codes, "\n")+"\n")
			must(t, err)
			testenv.Eventually(t, "some codes are uploaded", func() bool {
				ids, _ := node.Client().Do(t.Context(), "COUPON.BATCHES", name).StringSlice()
				return len(ids) == 1 && testenv.Fields(t, node.Client(), "COUPON.BATCH", ids[0])["loaded"] != "0"
			})
			breakOff(process, stdin)
			if process.Wait(t) == 0 {
				t.Fatalf("it succeeded: %s", process.Log())
			}
			expectPool(t, node, name)

			contains(t, succeed(t, node, "coupons", "import", name, writeFile(t, strings.Join(codes[:1000], "\n"))), "1000 new codes")
			expectPool(t, node, name, codes[:1000]...)
		})
	}
}

func TestExport(t *testing.T) {
	testenv.EachStore(t, func(t *testing.T, store []string) {
		node := testenv.StartNode(t, store...)
		client := node.Client()
		odd := []string{"007", "=A1", "-5", "a,b", "code", "4.1E+15"}
		must(t, client.SAdd(t.Context(), "p", odd).Err())
		succeed(t, node, "coupons", "generate", "p", "6000")
		must(t, client.Do(t.Context(), "COUPON.TAKE", "p", "=1+1").Err())

		export := succeed(t, node, "coupons", "export", "p")
		rows, err := csv.NewReader(strings.NewReader(export)).ReadAll()
		must(t, err)
		if len(rows) != 1+6006 || strings.Join(rows[0], ",") != "serial,code,state,owner" {
			t.Fatalf("%d rows, starting with %q", len(rows), rows[0])
		}
		contains(t, export, ",claimed,'=1+1\n", ",'=A1,", ",007,")
		if succeed(t, node, "coupons", "export", "p") != export || client.SCard(t.Context(), "p").Val() != 6005 {
			t.Error("exporting changed something")
		}
		ids := batchIDs(t, node, "p")
		if lines := strings.Count(succeed(t, node, "coupons", "export", "p", "--batch", ids[1]), "\n"); lines != 1+6000 {
			t.Errorf("one batch has %d lines", lines)
		}
		contains(t, fail(t, node, "coupons", "export", "q", "--batch", ids[1]).Stderr, `belongs to pool "p"`)
		contains(t, fail(t, node, "coupons", "export", "q").Stderr, "pool")

		contains(t, succeed(t, node, "coupons", "import", "p", writeFile(t, export)), "0 new codes", "6006 already known")
		fresh := testenv.StartNode(t)
		succeed(t, fresh, "coupons", "import", "p", writeFile(t, export))
		for _, row := range rows[1+len(odd):] {
			odd = append(odd, row[1])
		}
		expectPool(t, fresh, "p", odd...)
	})
}

func TestReachingTheServer(t *testing.T) {
	node := testenv.StartNode(t, "--password", "sesame")
	generate := []string{"coupons", "generate", "p", "1"}
	contains(t, fail(t, node, generate...).Stderr, "NOAUTH", "--password")
	succeed(t, node, append(generate, "--password", "sesame")...)
	for server, want := range map[string]int{
		"redis://:sesame@" + node.Addr:           0,
		"redis://:sesame-no@" + node.Addr:        1,
		"redis://:sesame@" + testenv.FreeAddr(t): 1,
		"redis://:sesame@not a host":             1,
	} {
		result := testenv.Run(t, append(generate, "--server", server)...)
		if result.ExitCode != want || strings.Contains(result.Stderr, "sesame") {
			t.Errorf("%s: %+v", server, result)
		}
	}
}
