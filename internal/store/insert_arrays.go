package store

import (
	"encoding/binary"
	"fmt"
	"math/bits"
	"time"

	"github.com/ClickHouse/ch-go/proto"
	"github.com/shopspring/decimal"
)

// nested is a list for each row. Each of its methods makes an array column from one value of each element.
type nested[E any] struct {
	ends     proto.ColUInt64
	elements []*E
}

func nest[R, E any](rows []R, list func(*R) []E) nested[E] {
	lists := valuesOf(rows, list)
	n, total := nested[E]{ends: make(proto.ColUInt64, len(rows))}, 0
	for i := range lists {
		total += len(lists[i])
		n.ends[i] = uint64(total)
	}
	n.elements = make([]*E, 0, total)
	for _, elements := range lists {
		for i := range elements {
			n.elements = append(n.elements, &elements[i])
		}
	}
	return n
}

// within is the same lists, of one part of each element.
func within[E, P any](n nested[E], part func(*E) *P) nested[P] {
	return nested[P]{n.ends, valuesOf(n.elements, func(e **E) *P { return part(*e) })}
}

// flat has one element for each row, and makes plain columns.
func flat[R, E any](rows []R, element func(*R) *E) nested[E] {
	return nested[E]{elements: valuesOf(rows, element)}
}

func (n nested[E]) whole(name string, kind proto.ColumnType, encode func(*proto.Buffer) error) Column {
	if n.ends == nil {
		return Column{name, wired{len(n.elements), kind, encode}}
	}
	return Column{name, wired{len(n.ends), kind.Array(), func(into *proto.Buffer) error {
		n.ends.EncodeColumn(into)
		return encode(into)
	}}}
}

func (n nested[E]) each(name string, kind proto.ColumnType, encode func(*proto.Buffer, *E)) Column {
	return n.whole(name, kind, func(into *proto.Buffer) error {
		for _, element := range n.elements {
			encode(into, element)
		}
		return nil
	})
}

func (n nested[E]) flags(name string, value func(*E) bool) Column {
	return n.each(name, "Bool", func(into *proto.Buffer, e *E) { into.PutBool(value(e)) })
}

func (n nested[E]) counts(name string, value func(*E) uint32) Column {
	return n.each(name, "UInt32", func(into *proto.Buffer, e *E) { into.PutUInt32(value(e)) })
}

func (n nested[E]) numbers(name string, value func(*E) int64) Column {
	return n.each(name, "Int64", func(into *proto.Buffer, e *E) { into.PutInt64(value(e)) })
}

func (n nested[E]) times(name string, value func(*E) time.Time) Column {
	return n.each(name, "DateTime64(9, 'UTC')", func(into *proto.Buffer, e *E) { into.PutInt64(storable(value(e)).UnixNano()) })
}

func (n nested[E]) texts(name string, value func(*E) string) Column {
	return n.each(name, "String", func(into *proto.Buffer, e *E) { into.PutString(value(e)) })
}

func (n nested[E]) labels(name string, value func(*E) string) Column {
	return n.whole(name, "LowCardinality(String)", func(into *proto.Buffer) error {
		var dictionary proto.ColStr
		column := proto.ColLowCardinalityRaw{Index: &dictionary, Key: proto.KeyUInt32, Keys32: make(proto.ColUInt32, len(n.elements))}
		keys := map[string]uint32{}
		var last string
		var key uint32
		for i, element := range n.elements {
			if label := value(element); i == 0 || label != last {
				var known bool
				if key, known = keys[label]; !known {
					key = uint32(dictionary.Rows())
					keys[label] = key
					dictionary.Append(label)
				}
				last = label
			}
			column.Keys32[i] = key
		}
		column.EncodeColumn(into)
		return nil
	})
}

const moneyType, moneyPlaces = "Decimal(38, 18)", 18

func (n nested[E]) money(name string, value func(*E) decimal.Decimal) Column {
	return n.whole(name, moneyType, func(into *proto.Buffer) (err error) {
		for i := 0; i < len(n.elements) && err == nil; i++ {
			err = putMoney(into, value(n.elements[i]))
		}
		return err
	})
}

// putMoney writes an amount as a 128-bit count of 10^-18 dollars, dropping any smaller part.
func putMoney(into *proto.Buffer, usd decimal.Decimal) error {
	const places, digits, digitsOfInt64 = moneyPlaces, 38, 18
	var high, low uint64
	switch shift := usd.Exponent() + places; {
	case usd.IsZero():
	case usd.IsPositive() && shift >= 0 && shift <= places && usd.NumDigits() <= digitsOfInt64:
		scale := uint64(1)
		for range shift {
			scale *= 10
		}
		high, low = bits.Mul64(uint64(usd.CoefficientInt64()), scale)
	default:
		count := usd.Shift(places).Truncate(0)
		if count.Abs().GreaterThanOrEqual(decimal.New(1, digits)) {
			return fmt.Errorf("$%s is too large", usd)
		}
		magnitude := count.BigInt().FillBytes(make([]byte, 16))
		high, low = binary.BigEndian.Uint64(magnitude), binary.BigEndian.Uint64(magnitude[8:])
		if count.IsNegative() {
			var borrow uint64
			low, borrow = bits.Sub64(0, low, 0)
			high, _ = bits.Sub64(0, high, borrow)
		}
	}
	into.PutUInt64(low)
	into.PutUInt64(high)
	return nil
}
