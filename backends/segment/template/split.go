package template

import "strings"

// Split is the reverse of Append: it returns the period and the counter's digits,
// or false if the text does not have the template's shape.
func (t *Template) Split(text string) (period, counter string, ok bool) {
	counterWidth := len(text) - len(t.tail)
	for _, field := range t.parts {
		counterWidth -= len(field.before)
		if field.date != nil {
			counterWidth -= field.width
		}
	}
	if counterWidth < 1 {
		return "", "", false
	}
	for _, field := range t.parts {
		if text, ok = strings.CutPrefix(text, field.before); !ok {
			return "", "", false
		}
		if field.date == nil {
			counter, text = text[:counterWidth], text[counterWidth:]
		} else {
			period, text = period+text[:field.width], text[field.width:]
		}
	}
	return period, counter, text == t.tail
}
