// Package compact stores a struct in a fraction of the bytes and time that its JSON takes.
//
// A struct is its fields that are not zero, each after a two-byte hash of its JSON name, and then
// a zero tag. So fields can be added and reordered, as in JSON. The format is stored: keep it readable.
package compact

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"reflect"
	"strings"
	"time"

	"github.com/shopspring/decimal"
)

// ErrDamaged means that the bytes were not written from the type that they are read into.
var ErrDamaged = errors.New("the stored value is damaged, or from a newer retrylens")

// Codec converts values of one struct type. It is safe for concurrent use.
type Codec[T any] struct{ root codec }

// For returns the codec of T. It panics on a type that it cannot store, so call it at start.
func For[T any]() Codec[T] { return Codec[T]{codecOf(reflect.TypeFor[T]())} }

// Append appends the encoding of value to encoded. It refuses a number that JSON could not show.
func (c Codec[T]) Append(encoded []byte, value *T) ([]byte, error) {
	s := stream{bytes: encoded}
	c.root.write(&s, reflect.ValueOf(value).Elem())
	return s.bytes, s.err
}

// Decode returns the value that Append was given, with its times in UTC.
func (c Codec[T]) Decode(encoded []byte) (*T, error) {
	s, value := stream{bytes: encoded}, new(T)
	c.root.read(&s, reflect.ValueOf(value).Elem())
	if s.err != nil || len(s.bytes) > 0 {
		return nil, ErrDamaged
	}
	return value, nil
}

type codec struct{ write, read func(*stream, reflect.Value) }

func codecOf(t reflect.Type) codec {
	switch t {
	case reflect.TypeFor[time.Time]():
		return leaf((*stream).writeTime, (*stream).readTime)
	case reflect.TypeFor[decimal.Decimal]():
		return leaf((*stream).writeDecimal, (*stream).readDecimal)
	}
	switch t.Kind() {
	case reflect.Bool:
		// Only true is ever written.
		return codec{func(*stream, reflect.Value) {}, func(_ *stream, v reflect.Value) { v.SetBool(true) }}
	case reflect.Int, reflect.Int64:
		return codec{func(s *stream, v reflect.Value) { s.writeInt(v.Int()) }, func(s *stream, v reflect.Value) { v.SetInt(s.readInt()) }}
	case reflect.Float64:
		return codec{
			func(s *stream, v reflect.Value) { s.writeFloat(v.Float()) },
			func(s *stream, v reflect.Value) { v.SetFloat(s.readFloat()) },
		}
	case reflect.String:
		return codec{func(s *stream, v reflect.Value) { s.writeText(v.String()) }, func(s *stream, v reflect.Value) { v.SetString(s.readText()) }}
	case reflect.Struct:
		return structCodec(t)
	case reflect.Pointer:
		return pointerCodec(t)
	case reflect.Slice:
		return sliceCodec(t)
	default:
		panic(fmt.Sprint("compact: cannot store a ", t))
	}
}

func leaf[T any](write func(*stream, T), read func(*stream) T) codec {
	at := func(v reflect.Value) *T {
		pointer, _ := reflect.TypeAssert[*T](v.Addr())
		return pointer
	}
	return codec{func(s *stream, v reflect.Value) { write(s, *at(v)) }, func(s *stream, v reflect.Value) { *at(v) = read(s) }}
}

// elementOf refuses what relies on a field's tag to say that it is not zero.
func elementOf(t reflect.Type) codec {
	if kind := t.Elem().Kind(); kind == reflect.Bool || kind == reflect.Pointer {
		panic(fmt.Sprint("compact: cannot store a ", t))
	}
	return codecOf(t.Elem())
}

func pointerCodec(t reflect.Type) codec {
	element := elementOf(t)
	return codec{
		func(s *stream, v reflect.Value) { element.write(s, v.Elem()) },
		func(s *stream, v reflect.Value) {
			v.Set(reflect.New(t.Elem()))
			element.read(s, v.Elem())
		},
	}
}

func sliceCodec(t reflect.Type) codec {
	element := elementOf(t)
	return codec{
		func(s *stream, v reflect.Value) {
			s.writeInt(int64(v.Len()))
			for i := range v.Len() {
				element.write(s, v.Index(i))
			}
		},
		func(s *stream, v reflect.Value) {
			length := s.fitting(s.readInt())
			v.Set(reflect.MakeSlice(t, length, length))
			for i := range length {
				element.read(s, v.Index(i))
			}
		},
	}
}

func structCodec(t reflect.Type) codec {
	type field struct {
		codec
		index int
		tag   uint16
	}
	var fields []field
	byTag := map[uint16]field{}
	for declared := range t.Fields() {
		name, _, _ := strings.Cut(declared.Tag.Get("json"), ",")
		if name == "-" || !declared.IsExported() {
			continue
		} else if name == "" {
			name = declared.Name
		}
		f := field{codecOf(declared.Type), declared.Index[0], uint16(crc32.ChecksumIEEE([]byte(name)))}
		if _, taken := byTag[f.tag]; taken || f.tag == 0 {
			panic(fmt.Sprintf("compact: the tag of %s.%s is taken; give it another name", t, name))
		}
		fields, byTag[f.tag] = append(fields, f), f
	}
	return codec{
		func(s *stream, v reflect.Value) {
			for i := range fields {
				if value := v.Field(fields[i].index); !value.IsZero() {
					s.bytes = binary.LittleEndian.AppendUint16(s.bytes, fields[i].tag)
					fields[i].write(s, value)
				}
			}
			s.bytes = append(s.bytes, 0, 0)
		},
		func(s *stream, v reflect.Value) {
			for tag := s.readTag(); tag != 0; tag = s.readTag() {
				f, known := byTag[tag]
				if !known {
					s.fail()
					return
				}
				f.read(s, v.Field(f.index))
			}
		},
	}
}
