package codefile_test

import (
	"encoding/csv"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"idmint/coupon"
	"idmint/coupon/codefile"
)

func export(t rapid.TB, codes []string, owner string) string {
	var file strings.Builder
	w, err := codefile.NewWriter(&file)
	for _, code := range codes {
		if err == nil {
			err = w.Write(codefile.Entry{Serial: "1", Code: code, State: "available", Owner: owner})
		}
	}
	if err != nil || w.Flush() != nil {
		t.Fatal(err)
	}
	return file.String()
}

func TestFormulasStayText(t *testing.T) {
	for _, text := range []string{"=1+1", "+1", "-1", "@SUM(A1)", "\t=1", " =1", "＝1", "'x"} {
		rows, err := csv.NewReader(strings.NewReader(export(t, []string{text}, text))).ReadAll()
		if want := []string{"1", "'" + text, "available", "'" + text}; err != nil || !slices.Equal(rows[1], want) {
			t.Errorf("%q was written as %q, %v", text, rows, err)
		}
	}
}

func TestAnExportReadsBackExactly(t *testing.T) {
	code := rapid.OneOf(
		rapid.StringMatching(`[-=+@'",;|#.0-9aEé]([-=+@'",;|#. 0-9aEé]{0,6}[-'"0-9a])?`),
		rapid.SampledFrom([]string{"code", "CODE", "NULL", "4.1E+15", "Total", "free gift", "007", "12-Mar"}),
	).Filter(func(code string) bool {
		_, err := coupon.Normalise(code)
		return err == nil
	})
	rapid.Check(t, func(t *rapid.T) {
		codes := rapid.SliceOfN(code, 1, 20).Draw(t, "codes")
		file := export(t, codes, rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{"code", "state"})).Draw(t, "owner"))
		if got, _, err := readAll(strings.NewReader(file), codefile.Options{}); err != nil || !slices.Equal(got, codes) {
			t.Fatalf("%q read back as %q, %v", file, got, err)
		}
	})
}
