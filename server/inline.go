package server

import (
	"bytes"
	"encoding/hex"
	"slices"
	"strings"
)

const blanks = " \t\r\n"

// splitInline appends the words of a line to args. It undoes quotes and escapes in place.
func splitInline(args [][]byte, line []byte, limits *frameLimits) ([][]byte, error) {
	first := len(args)
	for line = bytes.TrimLeft(line, blanks); len(line) > 0; line = bytes.TrimLeft(line, blanks) {
		word, rest, ok := cutWord(line)
		switch {
		case !ok:
			return args, errQuotes
		case len(args) == first && looksLikeHTTP(word):
			return args, errHTTP
		case int64(len(args)-first) == limits.args:
			return args, limits.tooManyArgs
		}
		args, line = append(args, slices.Clip(word)), rest
	}
	return args, nil
}

// looksLikeHTTP spots a web page that makes a browser send commands in the body of a request.
func looksLikeHTTP(word []byte) bool {
	return bytes.EqualFold(word, []byte("POST")) || bytes.EqualFold(word, []byte("Host:"))
}

// cutWord takes the first word off a line that ends in a newline.
func cutWord(line []byte) (word, rest []byte, ok bool) {
	end := bytes.IndexAny(line, blanks+`"'`)
	word, quote, rest := line[:end], line[end], line[end+1:]
	if quote != '"' && quote != '\'' {
		return word, rest, true
	}
	for len(rest) > 1 {
		if rest[0] == quote {
			return word, rest[1:], strings.IndexByte(blanks, rest[1]) >= 0
		}
		b, size := unescape(rest, quote)
		word, rest = append(word, b), rest[size:]
	}
	return nil, nil, false
}

// unescape returns the first byte that quoted text stands for, and how many bytes spell it.
func unescape(text []byte, quote byte) (b byte, size int) {
	if text[0] != '\\' || quote == '\'' && text[1] != quote {
		return text[0], 1
	}
	if text[1] == 'x' && len(text) > 3 {
		var decoded [1]byte
		if _, err := hex.Decode(decoded[:], text[2:4]); err == nil {
			return decoded[0], 4
		}
	}
	if i := strings.IndexByte("nrtba", text[1]); i >= 0 {
		return "\n\r\t\b\a"[i], 2
	}
	return text[1], 2
}
