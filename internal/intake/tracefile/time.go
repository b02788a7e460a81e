package tracefile

import (
	"math"
	"strings"
	"time"

	"github.com/shopspring/decimal"
	"github.com/tidwall/gjson"
)

const useTheOriginal = "use the file as it was exported, not as a spreadsheet saved it"

// layouts all take a fraction of a second. A time without a zone is UTC in every format.
var layouts = []string{time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05Z07", "2006-01-02T15:04:05"}

// instant reads a time as Unix nanoseconds. It is 0 for one that is absent.
func instant(value gjson.Result) (nanos int64, ok bool) {
	// Langfuse's CSV has a second pair of quotes.
	text := strings.Trim(textOf(value), `" `)
	if text == "" || text == "NaT" {
		return 0, true
	}
	if number, err := decimal.NewFromString(text); err == nil {
		return fromEpoch(number)
	}
	text = strings.Replace(strings.TrimSuffix(strings.ToUpper(text), " UTC"), " ", "T", 1)
	for _, layout := range layouts {
		if at, err := time.Parse(layout, text); err == nil {
			return at.UnixNano(), at.Unix() > 0 && at.Before(time.Unix(0, math.MaxInt64))
		}
	}
	return 0, false
}

// fromEpoch tells seconds, milliseconds, microseconds and nanoseconds by their count of digits, which is ten for seconds.
func fromEpoch(number decimal.Decimal) (nanos int64, ok bool) {
	const nanoDigits = 19
	short := nanoDigits - number.NumDigits() - int(number.Exponent())
	if short < 0 || short > 9 || short%3 != 0 {
		return 0, number.IsZero()
	}
	whole := number.Shift(int32(short)).BigInt()
	return whole.Int64(), whole.IsInt64()
}

// timeAt reads one of the row's times. A spreadsheet's spelling is refused, since it has lost the order of the tries.
func (s *span) timeAt(row Row, name string) int64 {
	nanos, ok := instant(row.get(name))
	if !ok {
		s.failf("its %s, %.40q, is neither ISO 8601 nor Unix time; %s", name, row.text(name), useTheOriginal)
	}
	return nanos
}

// lasted sets the times from a start and a duration in microseconds.
func (s *span) lasted(row Row, start string) {
	s.Start = s.timeAt(row, start)
	s.End = s.Start + row.get("duration").Int()*int64(time.Microsecond)
}
