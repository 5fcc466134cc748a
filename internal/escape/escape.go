// Package escape keeps users' text, such as file names, from acting on the terminal,
// shell or spreadsheet that it is shown in.
package escape

import (
	"encoding/json"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// unprintable reports whether r would break a line, steer a terminal or reorder text.
func unprintable(r rune) bool {
	return r == utf8.RuneError || unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp, unicode.Bidi_Control)
}

// Line spells out control characters and invalid bytes, as \n or \x1b.
func Line(text string) string {
	var b strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		char := text[:size]
		if unprintable(r) {
			char = strings.Trim(strconv.QuoteToASCII(char), `"`)
		}
		b.WriteString(char)
		text = text[size:]
	}
	return b.String()
}

// Shell returns a path as one word of a shell command that can be pasted.
func Shell(path string) string {
	if strings.HasPrefix(path, "-") {
		path = "./" + path
	}
	special := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-+./:,@", r)
	}
	switch {
	case strings.ContainsFunc(path, unprintable):
		return "$'" + Line(strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(path)) + "'"
	case path == "" || strings.ContainsFunc(path, special):
		return "'" + strings.ReplaceAll(path, "'", `'\''`) + "'"
	}
	return path
}

// WriteJSON writes value as one line of JSON, in which all that [Line] would spell
// out is an escape.
func WriteJSON[T any](w io.Writer, value T) error {
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	line := make([]byte, 0, len(text)+1)
	for _, r := range string(text) {
		if unprintable(r) {
			line = fmt.Appendf(line, `\u%04x`, r)
		} else {
			line = utf8.AppendRune(line, r)
		}
	}
	_, err = w.Write(append(line, '\n'))
	return err
}

// formulaStart matches where a spreadsheet would find a formula. In much of the
// world it takes a semicolon, not a comma, for the end of a cell.
var formulaStart = regexp.MustCompile(`(^|;)([ "]*[=+@-])`)

// Cell returns text as a quoted field of a CSV file, with an apostrophe before
// anything that could be run as a formula.
func Cell(text string) string {
	return `"` + strings.ReplaceAll(formulaStart.ReplaceAllString(Line(text), "$1'$2"), `"`, `""`) + `"`
}
