// Package compact stores a struct in a fraction of the bytes and time that its JSON takes.
//
// A struct is the list of its fields that are not zero, and then their values. The list holds a two-byte
// hash of each JSON name, so fields can be added and reordered, as in JSON; a list that came before is named
// by its position. Lists and lengths, texts, and numbers go to three sections, the first two each after its
// size. The format is stored: keep it readable.
package compact

import (
	"encoding/binary"
	"errors"
	"reflect"
	"sync"
	"unsafe"
)

// ErrDamaged means that the bytes were not written from the type that they are read into.
var ErrDamaged = errors.New("the stored value is damaged, or from a newer retrylens")

// Codec converts values of one struct type. It is safe for concurrent use.
type Codec[T any] struct{ root *codec }

// For returns the codec of T. It panics on a type that it cannot store, so call it at start.
func For[T any]() Codec[T] { return Codec[T]{codecOf(reflect.TypeFor[T]())} }

var streams = sync.Pool{New: func() any { return new(stream) }}

// Append appends the encoding of value to encoded. It refuses a number that JSON could not show.
func (c Codec[T]) Append(encoded []byte, value *T) ([]byte, error) {
	s, _ := streams.Get().(*stream)
	defer streams.Put(s)
	*s = stream{shape: s.shape[:0], texts: s.texts[:0], numbers: s.numbers[:0], spelled: s.spelled[:0], lists: s.lists[:0]}
	s.write(c.root, unsafe.Pointer(value))
	for _, part := range [...]section{s.shape, s.texts} {
		encoded = append(binary.AppendVarint(encoded, int64(len(part))), part...)
	}
	return append(encoded, s.numbers...), s.err
}

// Decode returns the value that Append was given, with its times in UTC.
func (c Codec[T]) Decode(encoded []byte) (*T, error) {
	s, value := &stream{numbers: encoded}, new(T)
	s.shape = s.take(&s.numbers, s.next(&s.numbers))
	s.texts = s.take(&s.numbers, s.next(&s.numbers))
	s.read(c.root, reflect.ValueOf(value).Elem())
	if s.err != nil || s.size() > 0 {
		return nil, ErrDamaged
	}
	return value, nil
}
