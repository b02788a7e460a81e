package sheet

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/shopspring/decimal"
)

var (
	// spellings match a number by its decimal mark. A group of thousands never follows a 0.
	spellings = map[string]*regexp.Regexp{
		Point: regexp.MustCompile(`^([-+]?)(\d*|[1-9]\d{0,2}(?:[, '’]\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3})(?:\.(\d*))?([eE][-+]?\d{1,5})?$`),
		Comma: regexp.MustCompile(`^([-+]?)(\d*|[1-9]\d{0,2}(?:[. '’]\d{3})+)(?:,(\d*))?([eE][-+]?\d{1,5})?$`),
	}
	groupMarks = strings.NewReplacer(",", "", ".", "", " ", "", "'", "", "’", "")
	units      = regexp.MustCompile(`(?i) ?(us\$|\$|usd|tokens|requests) ?`)
)

const (
	// mostDigits is where a count or amount becomes a mistake. Sums of millions of rows still fit in 64 bits.
	mostDigits = 12
	// places is how many decimals of a dollar are kept. Exports have up to 36, of float noise.
	places = 15
	// maxExponent spares the arithmetic the 0E-6176 that OpenAI writes for zero.
	maxExponent = 300
)

// readings returns what a cell is worth under each decimal mark that fits it.
func readings(cell string) map[string]decimal.Decimal {
	text := strings.Replace(units.ReplaceAllString(cell, ""), "−", "-", 1)
	if inner, ok := strings.CutPrefix(text, "("); ok && strings.HasSuffix(inner, ")") {
		text = "-" + strings.TrimSuffix(inner, ")")
	}
	values := map[string]decimal.Decimal{}
	for mark, spelling := range spellings {
		m := spelling.FindStringSubmatch(text)
		if m == nil || m[2]+m[3] == "" {
			continue
		}
		digits := groupMarks.Replace(m[2])
		if digits != m[2] && m[4] != "" {
			continue // the point in 1.000E+03 never marks thousands
		}
		value, err := decimal.NewFromString(m[1] + "0" + digits + "." + m[3] + "0" + m[4])
		switch {
		case err != nil:
		case value.IsZero() || value.Exponent() < -maxExponent:
			values[mark] = decimal.Zero
		case value.Exponent() <= maxExponent:
			values[mark] = value
		}
	}
	return values
}

// markOf returns the decimal mark of a cell that only one fits.
func markOf(cell string) string {
	values := readings(cell)
	for mark := range values {
		if len(values) == 1 {
			return mark
		}
	}
	return ""
}

// Money reads an amount, and returns nil for an empty cell.
func (r *Row) Money(name string) *decimal.Decimal {
	value := r.number(name, false)
	if value == nil {
		return nil
	}
	return new(value.Round(places))
}

// Count reads a whole number, and returns nil for an empty cell.
func (r *Row) Count(name string) *int64 {
	value := r.number(name, true)
	if value == nil {
		return nil
	}
	if !value.IsInteger() || value.IsNegative() {
		r.Failf(name, "%q is not a count: it must be a whole number, 0 or more", r.Text(name))
	}
	return new(value.IntPart())
}

func (r *Row) number(name string, whole bool) *decimal.Decimal {
	cell := r.Text(name)
	if cell == "" {
		return nil
	}
	value, err := r.table.number(r.table.column(name), cell, whole)
	if err != nil {
		r.Failf(name, "%w", err)
	}
	return &value
}

// isPlain reports whether a cell is digits, with at most a point that cannot mark thousands.
// Most are, and are read without the cost of the patterns.
func isPlain(cell string) bool {
	const digits = "0123456789"
	whole, decimals, _ := strings.Cut(cell, ".")
	return whole != "" && strings.Trim(whole, digits) == "" && strings.Trim(decimals, digits) == "" &&
		(len(decimals) != 3 || whole == "0" || len(whole) > 3)
}

func (t *Table) number(column int, cell string, whole bool) (value decimal.Decimal, err error) {
	if isPlain(cell) {
		value, err = decimal.NewFromString(cell)
	} else {
		value, err = t.spelled(column, cell, whole)
	}
	if err == nil && value.NumDigits()+int(value.Exponent()) > mostDigits {
		return decimal.Zero, fmt.Errorf("%s is too large to be right", cell)
	}
	return value, err
}

func (t *Table) spelled(column int, cell string, whole bool) (decimal.Decimal, error) {
	values := readings(cell)
	point, isPoint := values[Point]
	comma, isComma := values[Comma]
	switch {
	case strings.Trim(cell, "$ ") == "-": // zero, in a spreadsheet's accounting format
		return decimal.Zero, nil
	case !isPoint && !isComma:
		return decimal.Zero, fmt.Errorf("%q is not a number", cell)
	case !isComma, isPoint && point.Equal(comma):
		return point, nil
	case !isPoint:
		return comma, nil
	}
	// What is left is like 1.234 or 1,234: thousands, or three decimals.
	if whole && t.Options.Decimal == "" && (!point.IsInteger() || !comma.IsInteger() || t.agreed(t.styles, column, countStyle) == bare) {
		return decimal.Max(point, comma), nil
	}
	if mark := cmp.Or(t.Options.Decimal, t.agreed(t.marks, column, markOf), t.agreed(t.marks, -1, markOf)); mark != "" {
		return values[mark], nil
	}
	if whole && t.agreed(t.styles, -1, countStyle) == bare {
		return decimal.Max(point, comma), nil // no other number in the file has decimals
	}
	// Providers write JSON and comma-separated files, with a point.
	if (t.IsJSON() || t.separator == ',') && whole != strings.Contains(cell, ".") {
		return point, nil
	}
	return decimal.Zero, fmt.Errorf("%q can be %s or %s: %w", cell, point, comma, ErrDecimal)
}

// The styles of a column of counts. A spreadsheet writes all of a column in one.
const bare, withDecimals = "bare", "with decimals"

var zeroDecimals = regexp.MustCompile(`[.,]0+$`)

// countStyle returns the style that a count shows. 1.000 shows none.
func countStyle(cell string) string {
	switch values := readings(cell); {
	case len(values) == 0:
		return ""
	case !zeroDecimals.MatchString(cell):
		return bare
	case len(values) == 1:
		return withDecimals
	}
	return ""
}
