package compact

import (
	"fmt"
	"hash/crc32"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/shopspring/decimal"
)

type kind uint8

const (
	flagKind kind = iota
	intKind
	int64Kind
	floatKind
	textKind
	timeKind
	decimalKind
	structKind
	pointerKind
	sliceKind
)

var kinds = map[reflect.Kind]kind{
	reflect.Bool: flagKind, reflect.Int: intKind, reflect.Int64: int64Kind, reflect.Float64: floatKind,
	reflect.String: textKind, reflect.Struct: structKind, reflect.Pointer: pointerKind, reflect.Slice: sliceKind,
}

// A codec describes a type.
type codec struct {
	kind    kind
	size    uintptr
	element *codec
	fields  []field
}

type field struct {
	*codec
	index  int
	offset uintptr
	tag    uint16
}

// A fieldList is the fields that a struct has. Bit n of present stands for field n.
type fieldList struct {
	of      *codec
	present uint64
	// inOrder is set by a reader, since they may have been written in another.
	inOrder []*field
}

const mostFields = 64

func codecOf(t reflect.Type) *codec {
	c := &codec{size: t.Size()}
	var known bool
	switch c.kind, known = kinds[t.Kind()]; {
	case t == reflect.TypeFor[time.Time]():
		c.kind = timeKind
	case t == reflect.TypeFor[decimal.Decimal]():
		c.kind = decimalKind
	case c.kind == structKind:
		c.fields = fieldsOf(t)
	case c.kind == pointerKind, c.kind == sliceKind:
		// Only a struct's list of fields can say that a flag or a pointer is zero.
		c.element = codecOf(t.Elem())
		known = c.element.kind != flagKind && c.element.kind != pointerKind
	}
	if !known || len(c.fields) > mostFields {
		panic(fmt.Sprint("compact: cannot store a ", t))
	}
	return c
}

func fieldsOf(t reflect.Type) (fields []field) {
	for declared := range t.Fields() {
		name, _, _ := strings.Cut(declared.Tag.Get("json"), ",")
		if name == "-" || !declared.IsExported() {
			continue
		} else if name == "" {
			name = declared.Name
		}
		tag := uint16(crc32.ChecksumIEEE([]byte(name)))
		if slices.ContainsFunc(fields, func(f field) bool { return f.tag == tag }) {
			panic(fmt.Sprintf("compact: the tag of %s.%s is taken; give it another name", t, name))
		}
		fields = append(fields, field{codecOf(declared.Type), declared.Index[0], declared.Offset, tag})
	}
	return fields
}
