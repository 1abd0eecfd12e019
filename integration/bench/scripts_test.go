//go:build bench && linux

package bench

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/redcon"
)

func appendCommand(request []byte, words ...string) []byte {
	request = redcon.AppendArray(request, len(words))
	for _, word := range words {
		request = redcon.AppendBulkString(request, word)
	}
	return request
}

// repeated sends depth copies of a command that answers with one ID.
func repeated(command string, depth int, form shape) script {
	lines := 2 * depth
	if form.integer {
		lines = depth
	}
	request := slices.Repeat(appendCommand(nil, strings.Fields(command)...), depth)
	return script{bursts: []burst{{request: request}}, ids: depth, lines: lines, shape: form, connections: connections}
}

// counted sends one command that answers with an array of IDs.
func counted(command string, count int, form shape) script {
	s := repeated(command+" "+strconv.Itoa(count), 1, form)
	s.ids, s.lines = count, 1+2*count
	return s
}

// inMulti wraps a repeated script in MULTI and EXEC, which add OK, a QUEUED for each command and a header.
func inMulti(s script) script {
	s.bursts = []burst{{request: slices.Concat(appendCommand(nil, "MULTI"), s.bursts[0].request, appendCommand(nil, "EXEC"))}}
	s.lines += 2 + s.ids
	return s
}

// overKeys sends count different bursts of INCRs, the i-th of all on key(i).
func overKeys(count, depth int, key func(i int) string) script {
	s := repeated("INCR", depth, counterShape)
	s.bursts = make([]burst, count)
	for i := range count * depth {
		b, name := &s.bursts[i/depth], key(i)
		b.request, b.keys = appendCommand(b.request, "INCR", name), append(b.keys, name)
	}
	return s
}

// eachOnce sends count commands one at a time, then stops.
// An integer reply need only be unique for the command's first argument.
func eachOnce(count int, form shape, command func(i int) []string) script {
	s := repeated("", 1, form)
	s.bursts, s.limit = make([]burst, count), count
	for i := range s.bursts {
		words := command(i)
		s.bursts[i].request = appendCommand(nil, words...)
		if form.integer {
			s.bursts[i].keys = words[1:2]
		}
	}
	return s
}

func numbered(prefix string, i int) string { return prefix + ":" + strconv.Itoa(i) }

// randomCodes returns codes of idmint's default pattern.
func randomCodes(count int) []string {
	const alphabet = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	codes := make([]string, count)
	for i := range codes {
		code := []byte("####-####-####-####")
		for at, mark := range code {
			if mark == '#' {
				code[at] = alphabet[rand.IntN(len(alphabet))]
			}
		}
		codes[i] = string(code)
	}
	return codes
}

// shuffled reorders codes in place: people do not redeem in the order of issue.
func shuffled(codes []string) []string {
	rand.Shuffle(len(codes), func(i, j int) { codes[i], codes[j] = codes[j], codes[i] })
	return codes
}
