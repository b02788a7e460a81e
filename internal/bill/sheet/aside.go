package sheet

import (
	"regexp"
	"slices"
	"strings"
)

// The rows that people and spreadsheets add are left aside. Each test here is narrow, since a
// damaged row that passes one takes its dollars with it.

var (
	// unitCell matches what a row of units under the header holds.
	unitCell = regexp.MustCompile(`^[(\[]?(?i:\$|usd|us\$|dollars?|tokens?|count|requests|ms|s|utc|%|-)[)\]]?$`)
	// wreck matches a spreadsheet's error value, a date or a figure, and an id.
	wreck      = regexp.MustCompile(`^(#\S|Err:|\d|\S*\d\S*$)`)
	totalLabel = regexp.MustCompile(`(?i)(^|\s)((sub-?)?tota(l|ls|le|al)|sum|summe|somme|suma|gesamt\pL*|ergebnis)(\s?:|\s|$)`)
	currency   = regexp.MustCompile(`^([A-Z]{3}|usd)$`)
)

func (r *Row) isUnits() bool {
	return !slices.ContainsFunc(r.filled(), func(cell string) bool { return !unitCell.MatchString(cell) })
}

// isRemark finds comments and footers: words alone in the first column, which are neither what
// is left of a row that begins like the previous one, nor a whole row under another separator.
func (r *Row) isRemark(previous string) bool {
	text := strings.TrimSpace(r.cells[0])
	if strings.HasPrefix(text, "# ") {
		return true
	}
	if !isBlank(r.cells[1:]) {
		return false
	}
	separators := 0
	for _, c := range text {
		if strings.ContainsRune(",;\t|", c) {
			separators++
		}
	}
	const alike = 4
	return separators < len(r.table.Header)-1 && !wreck.MatchString(text) && !strings.HasPrefix(previous, text[:min(len(text), alike)])
}

// IsTotal reports whether the row is a label such as "Total for March" and then only figures.
// A row that merely has the word in a name, such as the project "Total Rewards", is not.
func (r *Row) IsTotal() bool {
	filled := r.filled()
	if r.table.IsJSON() || len(filled) == 0 || !totalLabel.MatchString(filled[0]) {
		return false
	}
	return SaysTotal(r.cell(0)) ||
		!slices.ContainsFunc(filled[1:], func(cell string) bool { return len(readings(cell)) == 0 && !currency.MatchString(cell) })
}

// IsBareTotal reports whether the row is the last of several and holds only numbers, as under a
// spreadsheet's SUM.
func (r *Row) IsBareTotal() bool {
	rows := r.table.Rows
	return !r.table.IsJSON() && len(rows) > 1 && rows[len(rows)-1] == r &&
		!slices.ContainsFunc(r.filled(), func(cell string) bool { return len(readings(cell)) == 0 })
}

// SaysTotal reports whether a cell is only a word such as "Total".
func SaysTotal(cell string) bool {
	text := strings.TrimPrefix(strings.TrimSuffix(strings.ToLower(cell), "."), "grand ")
	return text != "" && totalLabel.FindString(text) == text
}
