package compact

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math"
	"time"

	"github.com/shopspring/decimal"
)

// A section is the bytes written so far, or those left to read.
type section []byte

func (b *section) add(value int64) { *b = binary.AppendVarint(*b, value) }

// A stream is a value being written or read. After an error it reads as zeros.
type stream struct {
	// shape is nearly the same in every value, and numbers never are. Kept apart, they compress to two thirds.
	shape, texts, numbers section
	err                   error
	// recent holds the last distinct times, the newest first.
	recent [recentTimes]time.Time
	// spelled holds the texts so far, and lookup a position in it for each hash, from 1.
	spelled []string
	lookup  [256]int32
	lists   []fieldList
}

func (s *stream) fail() { s.shape, s.texts, s.numbers, s.err = nil, nil, nil, ErrDamaged }

func (s *stream) size() int { return len(s.shape) + len(s.texts) + len(s.numbers) }

// fitting checks a count of things that take at least a byte each.
func (s *stream) fitting(count int64, room int) int {
	if count < 0 || count > int64(room) {
		s.fail()
		return 0
	}
	return int(count)
}

func (s *stream) take(from *section, count int64) []byte {
	size := s.fitting(count, len(*from))
	taken := (*from)[:size]
	*from = (*from)[size:]
	return taken
}

func (s *stream) next(from *section) int64 {
	value, width := binary.Varint(*from)
	if width <= 0 {
		s.fail()
		return 0
	}
	*from = (*from)[width:]
	return value
}

func (s *stream) writeFloat(value float64) {
	if math.IsNaN(value) || math.IsInf(value, 0) {
		s.err = fmt.Errorf("%v is no figure", value)
	}
	s.numbers.add(int64(math.Float64bits(value)))
}

func (s *stream) readFloat() float64 { return math.Float64frombits(uint64(s.next(&s.numbers))) }

// A text is a number in the shape: its form, plus textForms times a length or a position. Ids and hashes,
// which no compressor shrinks well, end in hex digits, and these are written as the bytes that they stand for.
const (
	plainText = iota
	endsIn16Digits
	endsIn32Digits
	earlierText
	textForms

	digitsPerForm = 16
)

func (s *stream) writeText(text string) {
	form := plainText
	for form < endsIn32Digits && endsInHex(text[:len(text)-form*digitsPerForm]) {
		form++
	}
	if form == plainText && text != "" {
		slot := &s.lookup[byte(len(text)*37)+text[0]*7+text[len(text)/2]*3+text[len(text)-1]]
		if at := *slot - 1; at >= 0 && s.spelled[at] == text {
			s.shape.add(int64(at)*textForms + earlierText)
			return
		}
		s.spelled = append(s.spelled, text)
		*slot = int32(len(s.spelled))
	}
	plain := len(text) - form*digitsPerForm
	s.shape.add(int64(plain*textForms + form))
	s.texts = append(s.texts, text[:plain]...)
	for i := plain; i < len(text); i += 2 {
		s.numbers = append(s.numbers, digitValues[text[i]]<<4|digitValues[text[i+1]])
	}
}

const notADigit = 0xff

var digitValues = func() (values [256]byte) {
	for c := range values {
		values[c] = notADigit
	}
	for value, c := range []byte("0123456789abcdef") {
		values[c] = byte(value)
	}
	return values
}()

func endsInHex(text string) bool {
	if len(text) < digitsPerForm {
		return false
	}
	for i := len(text) - digitsPerForm; i < len(text); i++ {
		if digitValues[text[i]] == notADigit {
			return false
		}
	}
	return true
}

func (s *stream) readText() string {
	head := s.next(&s.shape)
	size, form := head/textForms, head%textForms
	switch {
	case head < 0, form == earlierText && size >= int64(len(s.spelled)):
		s.fail()
		return ""
	case form == earlierText:
		return s.spelled[size]
	}
	text := string(s.take(&s.texts, size))
	if form == plainText && text != "" {
		s.spelled = append(s.spelled, text)
	}
	return text + hex.EncodeToString(s.take(&s.numbers, form*digitsPerForm/2))
}

// A time's shape is its position among the recent ones, or one of two other forms.
const (
	recentTimes = 4
	afterNewest = recentTimes
	absolute    = recentTimes + 1
)

func (s *stream) remember(t time.Time) time.Time {
	copy(s.recent[1:], s.recent[:])
	s.recent[0] = t
	return t
}

func (s *stream) writeTime(t time.Time) {
	// A gap of more seconds would not fit in nanoseconds.
	const longestGap = 1 << 32
	t = t.UTC().Round(0)
	for position := range s.recent {
		if s.recent[position] == t { //nolint:staticcheck // Both are in UTC, with no monotonic reading.
			s.shape.add(int64(position))
			return
		}
	}
	if seconds := t.Unix() - s.recent[0].Unix(); max(seconds, -seconds) < longestGap {
		s.shape.add(afterNewest)
		s.numbers.add(seconds*int64(time.Second) + int64(t.Nanosecond()-s.recent[0].Nanosecond()))
	} else {
		s.shape.add(absolute)
		s.numbers.add(t.Unix())
		s.numbers.add(int64(t.Nanosecond()))
	}
	s.remember(t)
}

func (s *stream) readTime() time.Time {
	switch form := s.next(&s.shape); {
	case form == absolute:
		return s.remember(time.Unix(s.next(&s.numbers), s.next(&s.numbers)).UTC())
	case form == afterNewest:
		return s.remember(s.recent[0].Add(time.Duration(s.next(&s.numbers))))
	case form >= 0 && form < recentTimes:
		return s.recent[form]
	}
	s.fail()
	return time.Time{}
}

// writeDecimal writes an empty text, the digits and the exponent, or else the number as text.
func (s *stream) writeDecimal(d decimal.Decimal) {
	const digitsOfInt64 = 18
	if d.NumDigits() > digitsOfInt64 {
		s.writeText(d.String())
		return
	}
	digits, exponent := d.CoefficientInt64(), int64(d.Exponent())
	for digits != 0 && digits%10 == 0 && exponent < 0 {
		digits, exponent = digits/10, exponent+1
	}
	s.writeText("")
	s.numbers.add(digits)
	s.numbers.add(exponent)
}

func (s *stream) readDecimal() decimal.Decimal {
	text := s.readText()
	if text == "" {
		return decimal.New(s.next(&s.numbers), int32(s.next(&s.numbers)))
	}
	d, err := decimal.NewFromString(text)
	if err != nil {
		s.fail()
	}
	return d
}
