package segment

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"strconv"

	"idmint/backends"
	"idmint/backends/segment/scramble"
	"idmint/backends/segment/template"
)

// Form turns the counters of one period into IDs. A nil Form leaves them as they are.
type Form struct {
	period      string
	permutation *scramble.Permutation
	template    *template.Template
}

// formFor returns nil for a plain sequence.
func (d *definition) formFor(period string) *Form {
	if d.Digits == 0 && d.template == nil {
		return nil
	}
	form := &Form{period: period, template: d.template}
	if d.Digits != 0 {
		key, _ := hex.DecodeString(d.Key)
		if period != "" { // or the same counter would get the same number on every date
			mac := hmac.New(sha256.New, key)
			mac.Write([]byte(period))
			key = mac.Sum(nil)
		}
		form.permutation, _ = scramble.New(key, int(d.Digits)) // compile has checked both
	}
	return form
}

func (f *Form) periodName() string {
	if f == nil {
		return ""
	}
	return f.period
}

// Numbers appends the number that each counter of the ranges stands for.
func (f *Form) Numbers(numbers []int64, counters []backends.Range) []int64 {
	from, offset := len(numbers), int64(0)
	if f.permutation != nil {
		offset = 1 // the first counter is index 0
	}
	for _, r := range counters {
		for i := range r.Len() {
			numbers = append(numbers, r.First+i-offset)
		}
	}
	if f.permutation != nil {
		f.permutation.Encode(numbers[from:])
	}
	return numbers
}

// Append appends the text of one of the Numbers.
func (f *Form) Append(text []byte, number int64) []byte {
	if f.template == nil {
		return strconv.AppendInt(text, number, 10)
	}
	return f.template.Append(text, f.period, number)
}

// decode returns the counter behind a scrambled ID.
func (d *definition) decode(id string) (int64, error) {
	if d.Digits == 0 {
		return 0, errors.New("the sequence is not scrambled, so its IDs are their own counters")
	}
	period, digits, fits := "", id, true
	if d.template != nil {
		period, digits, fits = d.template.Split(id)
	}
	if number, err := strconv.ParseUint(digits, 10, 63); fits && err == nil {
		if index, ok := d.formFor(period).permutation.Decode(int64(number)); ok { //nolint:gosec // 63 bits
			return index + 1, nil
		}
	}
	return 0, fmt.Errorf("that is no ID of this sequence, whose numbers have %d digits", d.Digits)
}
