package report

import (
	"bufio"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

const lineWidth = 100

// printer writes indented, wrapped lines. All text goes through Plain.
type printer struct{ *bufio.Writer }

func (p printer) blank() { _ = p.WriteByte('\n') } // Flush reports any error.

func (p printer) line(depth int, format string, args ...any) {
	indent := strings.Repeat("  ", depth)
	line := indent
	for i, word := range strings.Fields(Plain(fmt.Sprintf(format, args...))) {
		switch {
		case i == 0:
			line += word
		case utf8.RuneCountInString(line+word) >= lineWidth:
			fmt.Fprintln(p, line)
			line = indent + "  " + word
		default:
			line += " " + word
		}
	}
	fmt.Fprintln(p, line)
}

// Plain makes text safe for one line of a terminal. Line breaks become spaces, and characters
// that could move the cursor, set colours or reorder text are spelled out.
func Plain(text string) string {
	var plain strings.Builder
	for _, r := range text {
		switch {
		case unicode.IsSpace(r):
			plain.WriteByte(' ')
		case unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r):
			plain.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		default:
			plain.WriteRune(r)
		}
	}
	return plain.String()
}
