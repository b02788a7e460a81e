package otlp

import (
	"errors"
	"strings"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protowire"
)

var errWire = errors.New("not valid protobuf, or cut short")

// The wire types, as the low bits of a tag.
const (
	varint  = uint64(protowire.VarintType)
	fixed64 = uint64(protowire.Fixed64Type)
	sized   = uint64(protowire.BytesType)
)

// fields steps through a protobuf message. A case such as 5<<3|sized matches field 5 only
// with the right wire type, so that a wrong one is skipped like an unknown field.
type fields struct {
	rest []byte
	err  error

	tag    uint64
	number uint64
	bytes  []byte
}

func (f *fields) next() bool {
	rest := f.rest
	if len(rest) == 0 || f.err != nil {
		return false
	}
	// Most fields are short and sized, with one byte each for the tag and the length.
	if len(rest) >= 2 && rest[0]|rest[1] < 0x80 && uint64(rest[0]&7) == sized && rest[0]>>3 > 0 {
		if end := 2 + int(rest[1]); end <= len(rest) {
			f.tag, f.bytes, f.rest = uint64(rest[0]), rest[2:end], rest[end:]
			return true
		}
	}
	field, kind, width := protowire.ConsumeTag(f.rest)
	if width < 0 {
		f.err = errWire
		return false
	}
	f.rest, f.tag = f.rest[width:], protowire.EncodeTag(field, kind)
	switch kind {
	case protowire.BytesType:
		f.bytes, width = protowire.ConsumeBytes(f.rest)
	case protowire.VarintType:
		f.number, width = protowire.ConsumeVarint(f.rest)
	case protowire.Fixed64Type:
		f.number, width = protowire.ConsumeFixed64(f.rest)
	case protowire.Fixed32Type:
		_, width = protowire.ConsumeFixed32(f.rest)
	default:
		width = -1 // OTLP has no groups.
	}
	if width < 0 {
		f.err = errWire
		return false
	}
	f.rest = f.rest[width:]
	return true
}

// check ends the walk at the first error of a nested message.
func (f *fields) check(err error) {
	if err != nil {
		f.err = err
	}
}

func (f *fields) text() string {
	if utf8.Valid(f.bytes) { // This is several times as fast as the mending of valid text.
		return string(f.bytes)
	}
	return strings.ToValidUTF8(string(f.bytes), "\uFFFD")
}

// first returns the first length-delimited field with the tag.
func first(message []byte, tag uint64) []byte {
	for f := (fields{rest: message}); f.next(); {
		if f.tag == tag {
			return f.bytes
		}
	}
	return nil
}
