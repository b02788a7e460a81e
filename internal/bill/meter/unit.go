package meter

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
)

const amount = `(\d[\d,]*)? ?(k|m|thousand|million)?`

var (
	unitCell   = regexp.MustCompile(`(?i)^` + amount + ` ?(tokens?|units?)?$`)
	unitInText = regexp.MustCompile(`(?i)(?:^|[ |(])(?:(\d[\d,]*) ?(k|m|thousand|million)|(1,?000(?:,?000)?)|(thousand|million)) (?:[a-z-]+ ){0,4}tokens`)
	multiples  = map[string]int64{"": 1, "k": 1e3, "thousand": 1e3, "m": 1e6, "million": 1e6}
)

// Unit returns how many tokens a unit such as "1K" or "1000 Tokens" is, and 0 for one like "Units" that does not say.
func Unit(cell string) int64 {
	m := unitCell.FindStringSubmatch(cell)
	if m == nil {
		return 0
	}
	if n := size(m[1], m[2]); n > 1 || strings.HasPrefix(strings.ToLower(m[3]), "token") {
		return n
	}
	return 0
}

// UnitIn finds the unit in a name such as "5.4 opt Gl 1M Tokens" or "$3 per million input tokens", or returns 0.
func UnitIn(name string) int64 {
	m := unitInText.FindStringSubmatch(name)
	if m == nil {
		return 0
	}
	return size(m[1]+m[3], m[2]+m[4])
}

func size(number, multiple string) int64 {
	n, err := strconv.ParseInt(cmp.Or(strings.ReplaceAll(number, ",", ""), "1"), 10, 32)
	if err != nil {
		return 0
	}
	return n * multiples[strings.ToLower(multiple)]
}

// Counts reports whether a unit is Google's word for single things, which can be tokens or characters.
func Counts(cell string) bool {
	return strings.EqualFold(cell, "count") || strings.EqualFold(cell, "requests")
}
