package scramble

import (
	"crypto/aes"
	"encoding/hex"
	"slices"
	"strconv"
	"testing"

	"pgregory.net/rapid"
)

// NIST's samples use the first 16, 24 or 32 bytes.
var sampleKey, _ = hex.DecodeString("2B7E151628AED2A6ABF7158809CF4F3CEF4359D8D580AA4F7F036D6F04FC6A94")

func TestFF1MatchesNISTSamples(t *testing.T) {
	const plain = 123456789 // 0123456789
	for _, sample := range []struct {
		number, keyBytes int
		tweak            string
		want             uint64
	}{
		{1, 16, "", 2433477484},
		{2, 16, "9876543210", 6124200773},
		{4, 24, "", 2830668132},
		{5, 24, "9876543210", 2496655549},
		{7, 32, "", 6657667009},
		{8, 32, "9876543210", 1001623463},
	} {
		block, err := aes.NewCipher(sampleKey[:sample.keyBytes])
		if err != nil {
			t.Fatal(err)
		}
		f, numbers := newFF1(block, 10, []byte(sample.tweak)), []uint64{plain}
		f.encrypt(new(batch), numbers)
		if back := f.decrypt(new(batch), sample.want); numbers[0] != sample.want || back != plain {
			t.Errorf("sample %d: enciphered to %d, want %d; deciphered to %d", sample.number, numbers[0], sample.want, back)
		}
	}
}

func mustNew(t rapid.TB, key []byte, digits int) *Permutation {
	p, err := New(key, digits)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestEverySixDigitNumberComesOnce(t *testing.T) {
	p := mustNew(t, sampleKey[:16], 6)
	ids := make([]int64, p.Size())
	for i := range ids {
		ids[i] = int64(i)
	}
	p.Encode(ids)
	for i, id := range ids {
		if index, ok := p.Decode(id); !ok || index != int64(i) {
			t.Fatalf("index %d became %d, which decodes to %d, %v", i, id, index, ok)
		}
	}
	slices.Sort(ids)
	if ids = slices.Compact(ids); len(ids) != 900_000 || ids[0] != 100_000 || ids[len(ids)-1] != 999_999 {
		t.Fatalf("%d distinct numbers from %d to %d", len(ids), ids[0], ids[len(ids)-1])
	}
}

func TestNumbersHaveTheirLengthAndDecode(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		digits := rapid.IntRange(MinDigits, MaxDigits).Draw(t, "digits")
		p := mustNew(t, rapid.SliceOfN(rapid.Byte(), 16, 16).Draw(t, "key"), digits)
		indexes := rapid.SliceOfN(rapid.Int64Range(0, p.Size()-1), 1, 3*batchSize).Draw(t, "indexes")
		ids := slices.Clone(indexes)
		p.Encode(ids)
		for i, id := range ids {
			if index, ok := p.Decode(id); !ok || index != indexes[i] || len(strconv.FormatInt(id, 10)) != digits {
				t.Fatalf("index %d became %d, which decodes to %d, %v", indexes[i], id, index, ok)
			}
		}
	})
}

func TestBadArgumentsAreRefused(t *testing.T) {
	for _, bad := range [][2]int{{16, 5}, {16, 16}, {0, 8}, {17, 8}} {
		if _, err := New(sampleKey[:bad[0]], bad[1]); err == nil {
			t.Errorf("accepted a key of %d bytes with %d digits", bad[0], bad[1])
		}
	}
	p := mustNew(t, sampleKey, 6)
	for _, id := range []int64{-123456, 0, 99_999, 1_000_000} {
		if _, ok := p.Decode(id); ok {
			t.Errorf("decoded %d", id)
		}
	}
	defer func() {
		if recover() == nil {
			t.Error("encoded an index past the end")
		}
	}()
	p.Encode([]int64{p.Size()})
}

func BenchmarkEncode(b *testing.B) {
	p, ids := mustNew(b, sampleKey[:16], 12), make([]int64, 1000)
	b.ReportAllocs()
	for b.Loop() {
		for i := range ids {
			ids[i] = int64(i)
		}
		p.Encode(ids)
	}
}
