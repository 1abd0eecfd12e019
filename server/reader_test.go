package server

import (
	"bytes"
	"errors"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tidwall/redcon"
	"pgregory.net/rapid"

	"idmint/server/resptest"
)

// parseAll feeds input to a reader in pieces, and spells the runs out.
func parseAll(input string, piece int, limits *frameLimits) (commands [][]string, err error) {
	var r reader
	for input != "" {
		n := copy(r.space(), input[:min(piece, len(input))])
		r.end, input = r.end+n, input[n:]
		for more := true; more; {
			requests, err := r.next(limits)
			for _, request := range requests {
				commands = append(commands, slices.Repeat([][]string{texts(request.Args)}, request.Repeat)...)
			}
			if err != nil {
				return commands, err
			}
			more = len(requests) == limits.batch
		}
	}
	return commands, nil
}

func texts(args [][]byte) (words []string) {
	for _, arg := range args {
		words = append(words, string(arg))
	}
	return words
}

func parseWithRedcon(t *testing.T, input []byte) (commands [][]string) {
	for len(input) > 0 {
		whole, args, _, rest, err := redcon.ReadNextCommand(input, nil)
		if !whole || err != nil {
			t.Fatalf("redcon refuses %q: %v", input, err)
		}
		commands, input = append(commands, texts(args)), rest
	}
	return commands
}

// FuzzReader checks three laws: no input panics; how it is cut into reads does not matter;
// and on valid input, which is whatever it made of the input encoded again, redcon agrees.
func FuzzReader(f *testing.F) {
	for _, seed := range []string{
		"*2\r\n$4\r\nINCR\r\n$1\r\nk\r\n*2\r\n$4\r\nINCR\r\n$1\r\nk\r\n", "PING\r\nPING\r\n\r\nECHO \"a\\x41\\n\" 'b\\''\n",
		"*1\r\n$9223372036854775807\r\n", "*1\r\n$-2\r\n", "*0\r\n*-1\r\n*1\r\n$0\r\n\r\n", "POST / HTTP/1.1\r\n", "a \"b\n", "*1\r\n+x\r\n",
	} {
		f.Add(seed, uint8(1), false)
		f.Add(seed, uint8(7), true)
	}
	f.Fuzz(func(t *testing.T, input string, piece uint8, stranger bool) {
		limits := userLimits
		if stranger {
			limits = strangerLimits
		}
		commands, err := parseAll(input, math.MaxInt, limits)
		if cut, cutErr := parseAll(input, 1+int(piece), limits); !reflect.DeepEqual(cut, commands) || !errors.Is(cutErr, err) {
			t.Fatalf("whole: %q, %v; in pieces: %q, %v", commands, err, cut, cutErr)
		}
		var valid string
		for _, command := range commands {
			valid += resptest.Encode(command...)
			if plain := strings.Join(command, " "); strings.Trim(plain, "abcdefghijklmnopqrstuvwxyz0123456789 ") == "" && len(plain) < 1000 {
				valid += "x " + plain + "\r\n"
			}
		}
		ours, err := parseAll(valid, 1+int(piece), userLimits)
		if theirs := parseWithRedcon(t, []byte(valid)); err != nil || !reflect.DeepEqual(ours, theirs) {
			t.Fatalf("%q: got %q, %v; redcon has %q", valid, ours, err, theirs)
		}
	})
}

func TestAnyPipelineReadsBackAsItWasSent(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var input string
		var want [][]string
		for _, command := range rapid.SliceOf(rapid.SliceOfN(rapid.String(), 1, 4)).Draw(t, "commands") {
			repeat := rapid.IntRange(1, 80).Draw(t, "repeat")
			input += strings.Repeat(resptest.Encode(command...), repeat)
			want = append(want, slices.Repeat([][]string{command}, repeat)...)
		}
		got, err := parseAll(input, rapid.IntRange(1, 5000).Draw(t, "piece"), userLimits)
		if err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("got %q, %v", got, err)
		}
	})
}

func TestIdenticalFramesAreOneRequest(t *testing.T) {
	var r reader
	r.end = copy(r.space(), strings.Repeat(resptest.Encode("INCR", "a"), 35)+strings.Repeat("INCR \"\\x62\"\n", 2)+"*2\r\n$4\r\nIN")
	got, err := r.next(userLimits)
	want := []Request{{bytes.Fields([]byte("INCR a")), 35}, {bytes.Fields([]byte("INCR b")), 2}}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Fatalf("got %+v, %v", got, err)
	}
}

func TestAFramePastALimitIsRefusedBeforeItsBodyArrives(t *testing.T) {
	for _, test := range []struct {
		input  string
		limits *frameLimits
		want   error
	}{
		{"*1048576\r\n", userLimits, nil},
		{"*1048577\r\n", userLimits, errArrayLength},
		{"*1\r\n$67108000\r\n", userLimits, nil},
		{"*1\r\n$67108865\r\n", userLimits, errBulkLength},
		{"*2\r\n" + resptest.Bulk(strings.Repeat("x", 1000)) + "$67108000\r\n", userLimits, errBulkLength},
		{"*" + strings.Repeat("1", 30), userLimits, errArrayLength},
		{"*1\r\n$1\r\nabc", userLimits, errBulkEnd},
		{strings.Repeat("x", MaxInlineBytes-1), userLimits, nil},
		{strings.Repeat("x", MaxInlineBytes), userLimits, errLongInline},
		{"*10\r\n$16000\r\n", strangerLimits, nil},
		{"*11\r\n", strangerLimits, strangerLimits.tooManyArgs},
		{strings.Repeat("x ", 11) + "\n", strangerLimits, strangerLimits.tooManyArgs},
		{"*1\r\n$16385\r\n", strangerLimits, strangerLimits.tooManyBytes},
		{strings.Repeat("x", MaxStrangerBytes), strangerLimits, errLongInline},
	} {
		if commands, err := parseAll(test.input, 4096, test.limits); !errors.Is(err, test.want) || commands != nil {
			t.Errorf("%.40q: got %q, %v; want %v", test.input, commands, err, test.want)
		}
	}
}

func TestMemoryFollowsTheBytesThatArrive(t *testing.T) {
	var r reader
	r.end = copy(r.space(), "*1000000\r\n$60000000\r\nx")
	if _, err := r.next(userLimits); err != nil || len(r.space()) > restingBytes || r.size() > restingBytes {
		t.Fatalf("holds %d bytes, %v", r.size(), err)
	}
}

func TestParseIntAcceptsOnlyTheCanonicalText(t *testing.T) {
	texts := rapid.OneOf(rapid.StringMatching(`[-+ ]?[0-9]{0,21}`), rapid.StringMatching(`-?922337203685477580[6-9]`))
	rapid.Check(t, func(t *rapid.T) {
		text := texts.Draw(t, "text")
		want, err := strconv.ParseInt(text, 10, 64)
		canonical := err == nil && strconv.FormatInt(want, 10) == text
		if got, ok := ParseInt([]byte(text)); ok != canonical || ok && got != want {
			t.Fatalf("got %d, %v", got, ok)
		}
	})
}

func TestAFrameInPiecesMeetsLimitsThatFellMeanwhile(t *testing.T) {
	long := strings.Repeat("x", 2*MaxStrangerBytes)
	for _, input := range []string{"ECHO " + long + " y\r\n", resptest.Encode("ECHO", long, "y")} {
		r := reader{buf: []byte(input), end: len(input) - len("y\r\n")}
		if requests, err := r.next(userLimits); len(requests) > 0 || err != nil {
			t.Fatalf("%.9q: an unfinished frame gave %d requests and %v", input, len(requests), err)
		}
		r.end = len(input)
		if _, err := r.next(strangerLimits); err == nil {
			t.Errorf("%.9q passed the limits for strangers", input)
		}
	}
}
