package compact

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math"
	"time"

	"github.com/shopspring/decimal"
)

// stream is the bytes written so far, or those left to read. After an error it reads as zeros.
type stream struct {
	bytes []byte
	err   error
	// recent holds the last distinct times, the newest first.
	recent [recentTimes]time.Time
}

func (s *stream) fail() { s.bytes, s.err = nil, ErrDamaged }

// fitting checks a count of things that take at least a byte each.
func (s *stream) fitting(count int64) int {
	if count < 0 || count > int64(len(s.bytes)) {
		s.fail()
		return 0
	}
	return int(count)
}

func (s *stream) take(count int64) []byte {
	size := s.fitting(count)
	taken := s.bytes[:size]
	s.bytes = s.bytes[size:]
	return taken
}

func (s *stream) readTag() uint16 {
	if tag := s.take(2); len(tag) == 2 {
		return binary.LittleEndian.Uint16(tag)
	}
	return 0
}

func (s *stream) writeInt(value int64) { s.bytes = binary.AppendVarint(s.bytes, value) }

func (s *stream) readInt() int64 {
	value, width := binary.Varint(s.bytes)
	if width <= 0 {
		s.fail()
		return 0
	}
	s.bytes = s.bytes[width:]
	return value
}

func (s *stream) writeFloat(value float64) {
	if math.IsNaN(value) || math.IsInf(value, 0) {
		s.err = fmt.Errorf("%v is no figure", value)
	}
	s.writeInt(int64(math.Float64bits(value)))
}

func (s *stream) readFloat() float64 { return math.Float64frombits(uint64(s.readInt())) }

// writeText writes a length and the text. Ids and hashes, which no compressor shrinks well,
// are written as the bytes that their hex digits stand for, under a negative length.
func (s *stream) writeText(text string) {
	if !isHexID(text) {
		s.writeInt(int64(len(text)))
		s.bytes = append(s.bytes, text...)
		return
	}
	s.writeInt(-int64(len(text) / 2))
	s.bytes, _ = hex.AppendDecode(s.bytes, []byte(text))
}

func isHexID(text string) bool {
	if len(text) != 16 && len(text) != 32 {
		return false
	}
	for _, c := range []byte(text) {
		if (c < '0' || c > '9') && (c < 'a' || c > 'f') {
			return false
		}
	}
	return true
}

func (s *stream) readText() string {
	length := s.readInt()
	if length < 0 {
		return hex.EncodeToString(s.take(-length))
	}
	return string(s.take(length))
}

// A time begins with its position among the recent ones, or with one of two other forms.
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
	t = t.UTC().Round(0)
	for position := range s.recent {
		if s.recent[position].Equal(t) {
			s.writeInt(int64(position))
			return
		}
	}
	if gap := t.Sub(s.recent[0]); s.recent[0].Add(gap).Equal(t) {
		s.writeInt(afterNewest)
		s.writeInt(int64(gap))
	} else {
		s.writeInt(absolute)
		s.writeInt(t.Unix())
		s.writeInt(int64(t.Nanosecond()))
	}
	s.remember(t)
}

func (s *stream) readTime() time.Time {
	switch form := s.readInt(); {
	case form == absolute:
		return s.remember(time.Unix(s.readInt(), s.readInt()).UTC())
	case form == afterNewest:
		return s.remember(s.recent[0].Add(time.Duration(s.readInt())))
	case form >= 0 && form < recentTimes:
		return s.recent[form]
	}
	s.fail()
	return time.Time{}
}

// writeDecimal writes an empty text, the digits and the exponent, or else the number as text.
func (s *stream) writeDecimal(d decimal.Decimal) {
	digits := d.Coefficient()
	if !digits.IsInt64() {
		s.writeText(d.String())
		return
	}
	s.writeText("")
	s.writeInt(digits.Int64())
	s.writeInt(int64(d.Exponent()))
}

func (s *stream) readDecimal() decimal.Decimal {
	text := s.readText()
	if text == "" {
		return decimal.New(s.readInt(), int32(s.readInt()))
	}
	d, err := decimal.NewFromString(text)
	if err != nil {
		s.fail()
	}
	return d
}
