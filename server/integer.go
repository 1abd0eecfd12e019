package server

import "math"

// ParseInt reads an integer as strictly as Redis: no plus sign, leading zero, space or "-0".
func ParseInt(text []byte) (int64, bool) {
	const maxDigits = 19
	negative := len(text) > 0 && text[0] == '-'
	if negative {
		text = text[1:]
	}
	if len(text) == 0 || len(text) > maxDigits || text[0] == '0' && (negative || len(text) > 1) {
		return 0, false
	}
	var n uint64
	for _, digit := range text {
		if digit < '0' || digit > '9' {
			return 0, false
		}
		n = n*10 + uint64(digit-'0')
	}
	if negative {
		return int64(-n), n <= -math.MinInt64
	}
	return int64(n), n <= math.MaxInt64
}
