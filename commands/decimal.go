package commands

import (
	"encoding/binary"
	"math/bits"
)

// appendDecimal appends a number from 1 to 10^16 - 1. In a deep pipeline over
// several keys, strconv would take a tenth of the server's time.
func appendDecimal(out []byte, n uint64) []byte {
	const zeros = 0x3030303030303030
	if n >= 1e8 {
		return binary.LittleEndian.AppendUint64(appendDecimal(out, n/1e8), eightDigits(n%1e8)|zeros)
	}
	digits := eightDigits(n)
	leading := bits.TrailingZeros64(digits) / 8
	return binary.LittleEndian.AppendUint64(out, (digits|zeros)>>(8*leading))[:len(out)+8-leading]
}

// eightDigits spreads a number under 10^8 over eight bytes, its first digit in the lowest.
// It divides two lanes by 100 at once, then four by 10, each by multiplying with the reciprocal.
func eightDigits(n uint64) uint64 {
	fours := n/1e4 | n%1e4<<32
	hundreds := fours * 10486 >> 20 & 0x0000007f_0000007f
	twos := hundreds | (fours-100*hundreds)<<16
	tens := twos * 103 >> 10 & 0x000f_000f_000f_000f
	return tens | (twos-10*tens)<<8
}
