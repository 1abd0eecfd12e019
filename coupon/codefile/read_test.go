package codefile_test

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding/unicode"

	"idmint/coupon/codefile"
)

func readAll(file io.Reader, options codefile.Options) (codes []string, summary codefile.Summary, err error) {
	summary, err = codefile.Read(file, options, func(code string) error {
		codes = append(codes, code)
		return nil
	})
	return codes, summary, err
}

func expectCodes(t *testing.T, file string, options codefile.Options, want ...string) {
	t.Helper()
	got, summary, err := readAll(iotest.OneByteReader(strings.NewReader(file)), options)
	if err != nil || !slices.Equal(got, want) || summary.Codes != int64(len(want)) {
		t.Errorf("%q gave %q, %v; want %q", file, got, err, want)
	}
}

func utf16(t *testing.T, order unicode.Endianness, text string) string {
	t.Helper()
	encoded, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
	if err != nil {
		t.Fatal(err)
	}
	return encoded
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	for name, file := range map[string]string{
		"list":                 "00123\nAB-12\n",
		"no final newline":     "00123\nAB-12",
		"CRLF":                 "code\r\n00123\r\nAB-12\r\n",
		"CR":                   "code\r00123\rAB-12\r",
		"BOM on a list":        "\ufeff00123\nAB-12\n",
		"BOM on a header":      "\ufeff\"Code\",x\n00123,a\nAB-12,b\n",
		"UTF-16 LE":            utf16(t, unicode.LittleEndian, "owner\tCODE\r\nzoë\t00123\r\n\tAB-12\r\n"),
		"UTF-16 BE":            utf16(t, unicode.BigEndian, "00123\r\nAB-12\r\n"),
		"semicolons":           "value;code\n1,50;00123\n2,00;AB-12\n",
		"pipes":                "code|x\n00123|a\nAB-12|b\n",
		"sep line":             "sep=;\ncode;x\n00123;a\nAB-12;b\n",
		"sep line, one column": "sep=,\ncode\n00123\nAB-12\n",
		"blank rows":           "\n\nx,code\n,\na,00123\n \n\nb,AB-12\n,,,\n",
		"padding":              " x , Code \n a ,\u00a000123\u200b\n b , \"AB-12\" \n",
		"padded list":          "\t00123 \n  AB-12\t\n",
		"empty columns":        ",code,,\n,00123,,\n,AB-12,,\n",
		"trailing delimiter":   "00123,\nAB-12;\n",
		"short rows":           "code,x,y\n00123\nAB-12,b\n",
		"title":                "Spring sale, 2026\nExported by Ann;;\n\nx;code\na;00123\nb;AB-12\n",
		"title with a quote":   "\"Spring\" sale\ncode\n00123\nAB-12\n",
		"title of one word":    "Coupons\ncode\n00123\nAB-12\n",
		"repeated header":      "code,x\n00123,a\n\ufeffcode,x\nAB-12,b\n",
		"notes":                "note,code\n\"two\nlines, \"\"quoted\"\"\",00123\n5\" screen,AB-12\n",
		"broken header cell":   "\"owner\nname\",code\na,00123\nb,AB-12\n",
		"marked as text":       "code\n=\"00123\"\n'AB-12\n",
		"Latin-1 elsewhere":    "code,owner\n00123,zo\xeb\nAB-12,b\n",
	} {
		t.Run(name, func(t *testing.T) { expectCodes(t, file, codefile.Options{}, "00123", "AB-12") })
	}
}

func TestListsOfUnusualCodes(t *testing.T) {
	for _, codes := range [][]string{
		{"WELCOME"},
		{"WELCOME", "FREESHIP", "SAVE10"},
		{"alpha", "beta", "gamma"},
		{"ABCDEF", "A1B2C3", "9Z8Y7X"},
		{"1234 5678", "ABCD EFGH"},
		{"1234E5678", "123E-4567"},
		{"4111222233334440", "4111222233334450", "4111222233334461"},
		{"CODE1", "CODE2", "CODE-3"},
		{"ＡＢ１２", "ÉTÉ-26"},
	} {
		expectCodes(t, strings.Join(codes, "\n"), codefile.Options{}, codes...)
	}
}

func TestOptionsSettleWhatIsAmbiguous(t *testing.T) {
	expectCodes(t, "code;Voucher No\nx;A1\n", codefile.Options{Column: "voucher no"}, "A1")
	expectCodes(t, "Q3-2026\ncode\nA1\n", codefile.Options{Column: "code"}, "A1")
	expectCodes(t, "VOUCHER\nCODE\nA1\n", codefile.Options{NoHeader: true}, "VOUCHER", "CODE", "A1")
	expectCodes(t, "code\n1.5E+10\nNULL\n", codefile.Options{Verbatim: true}, "1.5E+10", "NULL")
}

func TestRefusalsNameTheLineAndTheCause(t *testing.T) {
	for _, c := range []struct {
		file  string
		line  int
		cause string
	}{
		{"code\nA1\n\n4.11122E+15\n", 4, "scientific"},
		{"code;x\n4,11122E+15;a\n", 2, "scientific"},
		{"A1\n4E+15\n", 2, "scientific"},
		{"code\n123456.0\n", 2, "formatted number"},
		{"code\n\"1,234,567\"\n", 2, "formatted number"},
		{"code\n4111222233334440\n4111222233335550\n4111222233336660\n", 2, "only zeros"},
		{"code\n12-Mar\n", 2, "date"},
		{"code\n01/02/2024\n", 2, "date"},
		{"code\nA1\n```\n", 3, "remark"},
		{"code\n<b>A1</b>\n", 2, "HTML"},
		{"code\n#REF!\n", 2, "error value"},
		{"code\nNULL\n", 2, "missing value"},
		{"code\n=A1&B1\n", 2, "formula"},
		{"code\n'A1'\n", 2, "quotes"},
		{"voucher\nA1\n", 1, "header"},
		{"coupon_code\nalpha\nbeta\n", 1, "header"},
		{"Gutscheincode\nA1\n", 1, "header"},
		{"Kupong\nA1B2C3\n", 1, "header"},
		{"KUPONG\nSAVE5\nSAVE200\n", 1, "header"},
		{"BON\n123\n456\n", 1, "header"},
		{"Spring sale 2026\nA1\nB2\n", 1, "title"},
		{"Batch7\nVOUCHER\nA1\n", 2, "header"},
		{"A1\nB2\nCODE\nC3\n", 1, "above the header"},
		{strings.Repeat("A1\n", 300) + "code\n", 301, "header"},
		{"voucher,kind\nA1,code\nB2,link\n", 2, "row of data"},
		{"A1,ann\nB2,bob\n", 1, "several columns"},
		{strings.Repeat("A1\n", 300) + "B2;C3\n", 301, "several columns"},
		{"code,Code\nA1,B2\n", 1, "two columns"},
		{"code\nA1;ann\n", 2, "more cells"},
		{"owner,code\nSmith, Ann,A1\n", 2, "more cells"},
		{"owner,code\nann,A1\nbob,\n", 3, "no code"},
		{"code,owner\nA1,ann\nowner,code\nbob,B2\n", 3, "second header"},
		{"code,value\nA1,5\nTotal,5\n", 3, "total"},
		{"A1\nB2\nGenerated by the shop\n", 3, "remark"},
		{"code,x\nA1,\"open\nB2,b\n", 2, "quote"},
		{"code,x\nA1,\"open\nB2,\"b\"\n", 2, "quote"},
		{"code\n\"A1\nB2\"\n", 2, "line break"},
		{"code\nCAF\xc9-1\n", 2, "UTF-8"},
		{"c\x00o\x00d\x00e\x00\n\x00A\x00", 1, "UTF-8"},
		{"code\n" + strings.Repeat("A", 65), 2, "64 bytes"},
		{"A1\n" + strings.Repeat("A", 2<<20), 2, "1 MiB"},
	} {
		_, _, err := readAll(strings.NewReader(c.file), codefile.Options{})
		refusal, ok := errors.AsType[*codefile.LineError](err)
		if !ok || refusal.Line != c.line || !strings.Contains(refusal.Cause, c.cause) {
			t.Errorf("%.60q gave %v; want line %d and %q", c.file, err, c.line, c.cause)
		}
	}
}

func TestAMissingColumnIsRefused(t *testing.T) {
	_, _, err := readAll(strings.NewReader("code\nA1\n"), codefile.Options{Column: "voucher"})
	if err == nil || !strings.Contains(err.Error(), `no column is named "voucher"`) {
		t.Errorf("got %v", err)
	}
}

func TestAFileWithoutCodesIsRefused(t *testing.T) {
	for _, file := range []string{"", "\n \n", "code\n", "\ufeff"} {
		if _, _, err := readAll(strings.NewReader(file), codefile.Options{}); !errors.Is(err, codefile.ErrNoCodes) {
			t.Errorf("%q gave %v", file, err)
		}
	}
}

func TestAReadErrorIsNeverTakenForTheEnd(t *testing.T) {
	for _, lines := range []int{1, 1000} {
		file := io.MultiReader(strings.NewReader(strings.Repeat("A1\n", lines)), iotest.ErrReader(io.ErrUnexpectedEOF))
		if _, _, err := readAll(file, codefile.Options{}); !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Errorf("after %d lines: got %v", lines, err)
		}
	}
}

func TestNotes(t *testing.T) {
	for file, want := range map[string]string{
		"Spring sale\n\ncode\nA1\n": "line 1 is above the header",
		"code\n123456\n2345\n":      "leading zeros",
		"code\n123456\n0234\n":      "[]",
	} {
		_, summary, err := readAll(strings.NewReader(file), codefile.Options{})
		if err != nil || !strings.Contains(fmt.Sprint(summary.Notes), want) {
			t.Errorf("%q gave %q, %v; want %q", file, summary.Notes, err, want)
		}
	}
}

func BenchmarkRead(b *testing.B) {
	file := "code,owner\n" + strings.Repeat("7K2M-9QX4-PL0A-ZZ31,ann\n", 100_000)
	b.SetBytes(int64(len(file)))
	for b.Loop() {
		if _, err := codefile.Read(strings.NewReader(file), codefile.Options{}, func(string) error { return nil }); err != nil {
			b.Fatal(err)
		}
	}
}
