// Package format writes money, durations and counts for people to read.
package format

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/shopspring/decimal"
	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

var english = message.NewPrinter(language.English)

// Count writes n with thousands separators.
func Count[N int | int64 | uint64](n N) string { return english.Sprintf("%d", n) }

// Plural writes "1 call" or "2 calls". A noun that ends in a consonant and y gets "ies".
func Plural[N int | int64 | uint64](n N, noun string) string {
	switch {
	case n == 1:
	case len(noun) > 1 && noun[len(noun)-1] == 'y' && !strings.ContainsRune("aeiou", rune(noun[len(noun)-2])):
		noun = noun[:len(noun)-1] + "ies"
	default:
		noun += "s"
	}
	return Count(n) + " " + noun
}

// Compact writes n in about three digits, as in "12.3k".
func Compact(n float64) string {
	suffixes := []string{"", "k", "M", "B", "T"}
	for len(suffixes) > 1 && math.Abs(n) >= 999.5 {
		n, suffixes = n/1000, suffixes[1:]
	}
	return threeDigits(n) + suffixes[0]
}

// Money writes dollars to the cent, and under a dollar to three significant digits,
// so that a small cost never reads as nothing.
func Money(usd decimal.Decimal) string {
	if usd.IsNegative() {
		return "−" + Money(usd.Neg())
	}
	if usd.IsZero() {
		return "$0"
	}
	leadingZeros := -(int32(usd.NumDigits()) + usd.Exponent())
	if leadingZeros >= 0 {
		if text := usd.Round(leadingZeros + 3).String(); len(text) > len("0.00") {
			return "$" + text
		}
	}
	usd = usd.Round(2)
	_, cents, _ := strings.Cut(usd.StringFixed(2), ".")
	return "$" + Count(usd.IntPart()) + "." + cents
}

// Duration writes d in its one or two largest units, as in "1.25 s" or "3 min 20 s".
func Duration(d time.Duration) string {
	const day = 24 * time.Hour
	switch {
	case d <= 0:
		return "0 s"
	case d < 100*time.Microsecond:
		return "<0.1 ms"
	case d < 10*time.Millisecond:
		return rounded(d.Seconds()*1000, 1) + " ms"
	case d.Round(time.Millisecond) < time.Second:
		return rounded(d.Seconds()*1000, 0) + " ms"
	case d.Round(100*time.Millisecond) < time.Minute:
		return threeDigits(d.Seconds()) + " s"
	case d.Round(time.Second) < time.Hour:
		return twoUnits(d, time.Minute, "min", time.Second, "s")
	case d.Round(time.Minute) < day:
		return twoUnits(d, time.Hour, "h", time.Minute, "min")
	}
	return twoUnits(d, day, "d", time.Hour, "h")
}

func twoUnits(d, large time.Duration, largeName string, small time.Duration, smallName string) string {
	d = d.Round(small)
	if d%large == 0 {
		return fmt.Sprintf("%d %s", d/large, largeName)
	}
	return fmt.Sprintf("%d %s %d %s", d/large, largeName, d%large/small, smallName)
}

// Times writes a multiplication, as in "27×". Only exactly 1 reads "1×".
func Times(factor float64) string {
	if factor > 1 && factor < 1.005 {
		return "1.00×"
	}
	return threeDigits(factor) + "×"
}

// Percent writes part's share of whole. Only none reads "0%", and only all "100%".
func Percent(part, whole float64) string {
	if whole == 0 {
		return "–"
	}
	percent := 100 * part / whole
	switch {
	case percent > 0 && percent < 1:
		return "<1%"
	case percent > 99 && percent < 100:
		return ">99%"
	}
	return rounded(percent, 0) + "%"
}

func threeDigits(n float64) string {
	switch size := math.Abs(n); {
	case size >= 100:
		return rounded(n, 0)
	case size >= 10:
		return rounded(n, 1)
	}
	return rounded(n, 2)
}

func rounded(n float64, places int) string {
	scale := math.Pow10(places)
	return strconv.FormatFloat(math.Round(n*scale)/scale, 'f', -1, 64)
}
