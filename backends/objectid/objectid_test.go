package objectid

import (
	"crypto/rand"
	"encoding/binary"
	"io"
	"strings"
	"testing"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
)

func TestTimesAreUnsigned(t *testing.T) {
	for seconds, want := range map[string]string{
		"00000000": "1970-01-01T00:00:00Z",
		"7FFFFFFF": "2038-01-19T03:14:07Z",
		"80000000": "2038-01-19T03:14:08Z",
		"ffffffff": "2106-02-07T06:28:15Z",
	} {
		id, err := Parse([]byte(seconds + "0000000000000000"))
		if got := id.Time().UTC().Format(time.RFC3339); err != nil || got != want {
			t.Errorf("%s is %s, %v", seconds, got, err)
		}
	}
}

func TestMalformedTextIsRefused(t *testing.T) {
	for _, text := range []string{"", strings.Repeat("0", 23), strings.Repeat("0", 26), strings.Repeat("g", 24)} {
		if _, err := Parse([]byte(text)); err == nil {
			t.Errorf("parsed %q", text)
		}
	}
}

func TestMongoDBParsesOurIDs(t *testing.T) {
	now, ids := time.Unix(1_800_000_000, 0), make([]ID, 100)
	if err := New(func() time.Time { return now }, rand.Reader).Fill(ids); err != nil {
		t.Fatal(err)
	}
	for _, id := range ids {
		text := textOf(id)
		if parsed, err := bson.ObjectIDFromHex(text); err != nil || parsed.Hex() != text || !parsed.Timestamp().Equal(now) {
			t.Fatalf("%s parsed as %v, %v", text, parsed, err)
		}
	}
}

func TestMoreThanTheCounterHoldsInOneSecond(t *testing.T) {
	seeds := strings.NewReader("first\xff\xff\xf0" + "other\xff\xff\xf0" + "third\x00\x00\x00")
	g := New(func() time.Time { return time.Unix(1_800_000_000, 0) }, seeds)
	seen, ids := map[string][]bool{}, make([]ID, 1000)
	for g.Issued() < 2*counterValues {
		if err := g.Fill(ids); err != nil {
			t.Fatal(err)
		}
		for _, id := range ids {
			counters, counter := seen[string(id[:9])], binary.BigEndian.Uint32(id[8:])%counterValues
			if counters == nil {
				counters = make([]bool, counterValues)
				seen[string(id[:9])] = counters
			}
			if counters[counter] {
				t.Fatalf("%s came twice", textOf(id))
			}
			counters[counter] = true
		}
	}
	if len(seen) != 3 {
		t.Errorf("%d random values, want 3", len(seen))
	}
}

func TestNoRandomnessMeansNoID(t *testing.T) {
	if err := New(time.Now, io.MultiReader()).Fill(make([]ID, 1)); err == nil {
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
