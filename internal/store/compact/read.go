package compact

import (
	"encoding/binary"
	"reflect"
	"slices"
	"time"

	"github.com/shopspring/decimal"
)

func (s *stream) read(c *codec, into reflect.Value) {
	switch c.kind {
	case flagKind:
		into.SetBool(true)
	case intKind, int64Kind:
		into.SetInt(s.next(&s.numbers))
	case floatKind:
		into.SetFloat(s.readFloat())
	case textKind:
		into.SetString(s.readText())
	case timeKind:
		*pointerTo[time.Time](into) = s.readTime()
	case decimalKind:
		*pointerTo[decimal.Decimal](into) = s.readDecimal()
	case pointerKind:
		into.Set(reflect.New(into.Type().Elem()))
		s.read(c.element, into.Elem())
	case sliceKind:
		length := s.fitting(s.next(&s.shape), s.size())
		into.Set(reflect.MakeSlice(into.Type(), length, length))
		for i := range length {
			s.read(c.element, into.Index(i))
		}
	case structKind:
		for _, f := range s.readList(c) {
			s.read(f.codec, into.Field(f.index))
		}
	}
}

func pointerTo[T any](value reflect.Value) *T {
	pointer, _ := reflect.TypeAssert[*T](value.Addr())
	return pointer
}

func (s *stream) readList(c *codec) (fields []*field) {
	head := s.next(&s.shape)
	if head > 0 && head <= int64(len(s.lists)) && s.lists[head-1].of == c {
		return s.lists[head-1].inOrder
	}
	const tagBytes = 2
	for tag := range slices.Chunk(s.take(&s.shape, tagBytes*int64(s.fitting(-head, mostFields))), tagBytes) {
		at := slices.IndexFunc(c.fields, func(f field) bool { return f.tag == binary.LittleEndian.Uint16(tag) })
		if at < 0 {
			s.fail()
			return nil
		}
		fields = append(fields, &c.fields[at])
	}
	s.lists = append(s.lists, fieldList{of: c, inOrder: fields})
	return fields
}
