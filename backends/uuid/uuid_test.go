package uuid

import (
	"bytes"
	"crypto/rand"
	"io"
	"testing"
	"time"

	google "github.com/google/uuid"
	"pgregory.net/rapid"
)

var someTime = time.UnixMilli(1_800_000_000_123)

func stopped() time.Time { return someTime }

func fill(t rapid.TB, g *Generator, version Version, count int) []ID {
	ids := make([]ID, count)
	if err := g.Fill(version, ids); err != nil {
		t.Fatal(err)
	}
	return ids
}

func expectRising(t rapid.TB, ids []ID) {
	for i := 1; i < len(ids); i++ {
		if before, after := textOf(ids[i-1]), textOf(ids[i]); before >= after {
			t.Fatalf("%s came after %s", after, before)
		}
	}
}

func TestGoogleParsesOurIDs(t *testing.T) {
	for _, version := range []Version{V4, V7} {
		for _, id := range fill(t, New(stopped, rand.Reader), version, 1000) {
			text := textOf(id)
			parsed, err := google.Parse(text)
			if err != nil || parsed.String() != text || parsed != google.UUID(id) ||
				Version(parsed.Version()) != version || parsed.Variant() != google.RFC4122 {
				t.Fatalf("%s parsed as %v, %v", text, parsed, err)
			}
			if made := time.Unix(parsed.Time().UnixTime()); version == V7 && !made.Equal(someTime) {
				t.Fatalf("%s is from %v", text, made)
			}
		}
	}
}

func TestV7RisesWithinOneMillisecondAndKeepsItsTime(t *testing.T) {
	ids := fill(t, New(stopped, rand.Reader), V7, 100_000)
	expectRising(t, ids)
	if !bytes.Equal(ids[0][:6], ids[len(ids)-1][:6]) {
		t.Error("the time ran ahead of the clock")
	}
}

func TestV7RisesWhateverTheClockDoes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		now := someTime
		g := New(func() time.Time { return now }, rand.Reader)
		var ids []ID
		for _, stepMS := range rapid.SliceOfN(rapid.Int64Range(-3_600_000, 3_600_000), 1, 30).Draw(t, "steps") {
			now = now.Add(time.Duration(stepMS) * time.Millisecond)
			ids = append(ids, fill(t, g, V7, 3)...)
		}
		expectRising(t, ids)
	})
}

func TestV7RisesWhereTheCounterCarries(t *testing.T) {
	for _, carry := range []uint64{1 << lowCounterBits, 3 << lowCounterBits, 1 << counterBits} {
		g := New(stopped, rand.Reader)
		fill(t, g, V7, 1)
		g.counter = carry - 5
		expectRising(t, fill(t, g, V7, 10))
	}
}

func TestV4HasAllItsRandomBits(t *testing.T) {
	const count = 10_000
	g := New(stopped, rand.Reader)
	var ones [128]int
	for range count {
		id := fill(t, g, V4, 1)[0]
		for bit := range ones {
			ones[bit] += int(id[bit/8] >> (bit % 8) & 1)
		}
	}
	even := 0
	for _, n := range ones {
		if n > count*45/100 && n < count*55/100 {
			even++
		}
	}
	if even != 122 || g.Issued() != count {
		t.Errorf("%d random bits in %d IDs", even, g.Issued())
	}
}

func TestNoRandomnessMeansNoID(t *testing.T) {
	if err := New(time.Now, io.MultiReader()).Fill(V4, make([]ID, 1)); err == nil {
		t.Error("made an ID without random bytes")
	}
}

func textOf(id ID) string {
	var text Text
	id.Encode(&text)
	return string(text[:])
}

func TestEncodeOverNoticesEveryByte(t *testing.T) {
	for i := range len(ID{}) {
		var old, id ID
		id[i] = 0xab
		text := Text([]byte(textOf(old)))
		if id.EncodeOver(&text, &old); string(text[:]) != textOf(id) {
			t.Errorf("%s was written as %s", textOf(id), text)
		}
	}
}
