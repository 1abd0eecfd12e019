package codefile

import (
	"regexp"
	"strings"
)

// formulaStarts are the characters with which a spreadsheet may start a formula.
const formulaStarts = "=+-@＝＋－＠"

// needsApostrophe reports whether a spreadsheet might not show a cell as it is.
func needsApostrophe(cell string) bool {
	return strings.IndexAny(cell, "'\t\r\n") == 0 || strings.IndexAny(unpad(cell), formulaStarts) == 0
}

// codeNeedsApostrophe also covers the codes that Read would otherwise refuse.
func codeNeedsApostrophe(code string) bool {
	return needsApostrophe(code) || damage(code) != "" || isRemark(code, defaultColumn)
}

// fromText removes the marks that keep a cell as text in a spreadsheet: '007 and ="007".
func fromText(cell string) (text string, marked bool) {
	if text, ok := strings.CutPrefix(cell, "'"); ok && (codeNeedsApostrophe(text) || !strings.HasSuffix(text, "'")) {
		return text, true
	}
	if len(cell) >= 3 && strings.HasPrefix(cell, `="`) && strings.HasSuffix(cell, `"`) {
		return cell[2 : len(cell)-1], true
	}
	return cell, false
}

// damages are what spreadsheets and database exports leave in place of a code.
var damages = []struct {
	form  *regexp.Regexp
	cause string
}{
	{regexp.MustCompile(`^-?\d+([.,]\d+[eE][+-]?|[eE]\+)\d+$`), "a number in scientific notation, which has lost digits"},
	{regexp.MustCompile(`^-?\d+[.,]\d{1,2}$|^-?\d{1,3}([.,'’\x{A0}\x{202F}]\d{3})+([.,]\d+)?$`), "a formatted number, which may have lost zeros"},
	{regexp.MustCompile(`^\d{1,4}[/.]\d{1,2}[/.]\d{1,4}( .*)?$|^\d{4}-\d\d-\d\d[ T]\d\d:|` +
		`^(\d\d?-` + month + `(-\d{2,4})?|` + month + `-\d\d)$`), "a date, which may once have been a code"},
	{regexp.MustCompile(`^#([A-Z/0]+[!?]|N/A|#+)$`), "a spreadsheet's error value"},
	{regexp.MustCompile(`^(NULL|null|NaN|nan|None|N/A|n/a|\\N)$`), "a placeholder for a missing value"},
	{regexp.MustCompile(`</?[a-zA-Z]+[ />]|&(nbsp|amp|quot)\b`), "mixed with HTML"},
	{regexp.MustCompile(`^=`), "a formula"},
	{regexp.MustCompile(`^['‘“„].*['’”“]$`), "in quotes that CSV does not know"},
}

const month = `(Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)`

// damage says what has happened to a cell, or nothing if it is sound.
func damage(cell string) string {
	if plain(cell) {
		return ""
	}
	for _, d := range damages {
		if d.form.MatchString(cell) {
			return d.cause
		}
	}
	return ""
}

// plain spares most codes the patterns: none matches a long run of letters, digits and dashes.
func plain(cell string) bool {
	lower := false
	for _, c := range []byte(cell) {
		switch {
		case 'a' <= c && c <= 'z':
			lower = true
		case c != '-' && (c < '0' || c > '9') && (c < 'A' || c > 'Z'):
			return false
		}
	}
	return len(cell) > len("31-Dec-2026") || !lower && cell != "NULL"
}

func allDigits(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r < '0' || r > '9' })
}

const (
	// spreadsheetDigits is how many digits of a number a spreadsheet keeps; the rest become zeros.
	spreadsheetDigits = 15
	// roundedEvidence is how many long numbers must end in zeros: by chance, one file in a thousand.
	roundedEvidence = 3
)

// numbers watches a file's all-digit codes for damage that no single one shows.
type numbers struct {
	long, rounded     int
	firstRounded      row
	shortest, longest int
	sawText           bool // a code with a leading zero or a letter, so the column was not numeric
}

func (n *numbers) add(line int, code string) {
	if !allDigits(code) || code[0] == '0' {
		n.sawText = true
		return
	}
	if n.longest == 0 {
		n.shortest = len(code)
	}
	n.shortest, n.longest = min(n.shortest, len(code)), max(n.longest, len(code))
	if len(code) <= spreadsheetDigits {
		return
	}
	n.long++
	if strings.Trim(code[spreadsheetDigits:], "0") == "" {
		if n.rounded++; n.rounded == 1 {
			n.firstRounded = row{line, []string{code}}
		}
	}
}

func (n *numbers) allRounded() bool { return n.long >= roundedEvidence && n.rounded == n.long }

func (n *numbers) mayLackZeros() bool { return !n.sawText && n.shortest < n.longest }
