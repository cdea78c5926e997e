package output

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/term"
)

// ErrNotForTerminal refuses a binary format.
var ErrNotForTerminal = errors.New("this format is not for a terminal; add --output FILE or redirect the output")

// IsTerminal also knows a [File] that names one, such as /dev/tty.
func IsTerminal(stream any) bool {
	if named, ok := stream.(*File); ok {
		stream = named.file
	}
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// Escape spells out whatever in text could move a terminal's cursor or reorder
// its line.
func Escape(text string) string {
	return replaceControls(text, func(control string) string { return strings.Trim(strconv.Quote(control), `"`) })
}

// escapeJSON does the same to a line of JSON, which keeps its meaning.
func escapeJSON(line string) string {
	return replaceControls(line, func(control string) string { return fmt.Sprintf(`\u%04x`, []rune(control)[0]) })
}

// replaceControls also replaces bytes that are not UTF-8, which some terminals obey.
func replaceControls(text string, spell func(string) string) string {
	if utf8.ValidString(text) && !strings.ContainsFunc(text, isControl) {
		return text
	}
	var escaped strings.Builder
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		piece := text[:size]
		if isControl(r) || !utf8.ValidString(piece) {
			piece = spell(piece)
		}
		escaped.WriteString(piece)
		text = text[size:]
	}
	return escaped.String()
}

func isControl(r rune) bool {
	return unicode.IsControl(r) || r > unicode.MaxLatin1 && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// escapedLines escapes all but line feeds. No write may end within a character.
type escapedLines struct {
	out    io.Writer
	escape func(string) string
}

func (e escapedLines) Write(text []byte) (int, error) {
	lines := strings.Split(string(text), "\n")
	for i, line := range lines {
		lines[i] = e.escape(line)
	}
	if _, err := io.WriteString(e.out, strings.Join(lines, "\n")); err != nil {
		return 0, err
	}
	return len(text), nil
}
