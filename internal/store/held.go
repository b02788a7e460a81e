package store

import (
	"encoding/hex"
	"encoding/json"
	"errors"
	"io"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/ClickHouse/ch-go/proto"
	"github.com/shopspring/decimal"
)

// A held is a field of E that has a column of its own, and so is left out of a run's detail.
// What the column cannot hold exactly, such as a time before 1970, stays in the detail.
type held[E any] struct {
	name   string
	column func(name string, of nested[E]) Column
	// take removes from a copy of E what the column holds, and put reads it back.
	take func(*E)
	put  func(*E, *rowReader)
	// asText has ClickHouse send the column's values as text.
	asText bool
}

// rowReader reads ClickHouse's RowBinary. After an error it reads zeros.
type rowReader struct {
	*proto.Reader
	row strings.Reader
	err error
}

// rowReaders are pooled, as each has a large buffer.
var rowReaders = sync.Pool{New: func() any {
	r := new(rowReader)
	r.Reader = proto.NewReader(&r.row)
	return r
}}

func newRowReader(row string) *rowReader {
	r, _ := rowReaders.Get().(*rowReader)
	r.row.Reset(row)
	return r
}

func (r *rowReader) close() {
	_, _ = io.Copy(io.Discard, r.Reader) // It has read ahead, from memory.
	r.err = nil
	rowReaders.Put(r)
}

func next[V any](r *rowReader, read func(*proto.Reader) (V, error)) (value V) {
	if r.err == nil {
		value, r.err = read(r.Reader)
	}
	return value
}

func (r *rowReader) text() string  { return next(r, (*proto.Reader).Str) }
func (r *rowReader) number() int64 { return next(r, (*proto.Reader).Int64) }

// heldAt holds the field that at points to. Where that is nil, the column has its zero.
func heldAt[E, F, V any](name string, at func(*E) *F, column func(nested[E], string, func(*E) V) Column, stored func(F) V, read func(*rowReader) F) held[E] {
	return held[E]{
		name: name,
		column: func(name string, of nested[E]) Column {
			return column(of, name, func(e *E) V { return stored(orZero(at(e))) })
		},
		take: func(e *E) {
			if field := at(e); field != nil {
				*field = *new(F)
			}
		},
		put: func(e *E, from *rowReader) {
			if field, value := at(e), read(from); field != nil {
				*field = value
			}
		},
	}
}

func heldLabel[E any, S ~string](name string, at func(*E) *S) held[E] {
	return heldAt(name, at, nested[E].labels, func(s S) string { return string(s) }, func(r *rowReader) S { return S(r.text()) })
}

func heldText[E any](name string, at func(*E) *string) held[E] {
	return heldAt(name, at, nested[E].texts, func(s string) string { return s }, (*rowReader).text)
}

func heldNumber[E any, N ~int | ~int64](name string, at func(*E) *N) held[E] {
	return heldAt(name, at, nested[E].numbers, func(n N) int64 { return int64(n) }, func(r *rowReader) N { return N(r.number()) })
}

func heldFlag[E any](name string, at func(*E) *bool) held[E] {
	return heldAt(name, at, nested[E].flags, func(b bool) bool { return b }, func(r *rowReader) bool { return next(r, (*proto.Reader).Bool) })
}

func heldMoney[E any](name string, at func(*E) *usd) held[E] {
	return held[E]{
		name: name, asText: true,
		column: func(name string, of nested[E]) Column { return of.money(name, func(e *E) usd { return orZero(at(e)) }) },
		take: func(e *E) {
			if amount := at(e); amount != nil && amount.Exponent() >= -moneyPlaces {
				*amount = usd{}
			}
		},
		put: func(e *E, from *rowReader) {
			if amount, text := at(e), from.text(); amount != nil && amount.IsZero() && text != "0" && from.err == nil {
				*amount, from.err = decimal.NewFromString(text)
			}
		},
	}
}

// heldRatio leaves what is no figure to the detail, which refuses it.
func heldRatio[E any](name string, at func(*E) *float64) held[E] {
	return held[E]{
		name: name,
		column: func(name string, of nested[E]) Column {
			return of.each(name, "Float64", func(into *proto.Buffer, e *E) { into.PutFloat64(*at(e)) })
		},
		take: func(e *E) { *at(e) -= *at(e) },
		put:  func(e *E, from *rowReader) { *at(e) = math.Float64frombits(uint64(from.number())) },
	}
}

// heldPeriod holds a start and an end, as start and duration_ns.
func heldPeriod[E any](at func(*E) (start, end *time.Time)) []held[E] {
	startOf := func(e *E) *time.Time { start, _ := at(e); return start }
	return []held[E]{{
		name: "start",
		column: func(name string, of nested[E]) Column {
			return of.times(name, func(e *E) time.Time { return *startOf(e) })
		},
		take: func(e *E) { shift(startOf(e), time.Unix(0, storable(*startOf(e)).UnixNano()), -1) },
		put:  func(e *E, from *rowReader) { shift(startOf(e), time.Unix(0, from.number()), 1) },
	}, {
		name: "duration_ns",
		column: func(name string, of nested[E]) Column {
			return of.numbers(name, func(e *E) int64 { start, end := at(e); return int64(end.Sub(*start)) })
		},
		take: func(e *E) { start, end := at(e); shift(end, start.Add(end.Sub(*start)), -1) },
		put: func(e *E, from *rowReader) {
			start, end := at(e)
			shift(end, start.Add(time.Duration(from.number())), 1)
		},
	}}
}

// shift with a sign of -1 leaves of a time its distance from base, counted from the zero time. With 1 it undoes that.
func shift(t *time.Time, base time.Time, sign int64) {
	*t = time.Unix(t.Unix()+sign*(base.Unix()-time.Time{}.Unix()), int64(t.Nanosecond())+sign*int64(base.Nanosecond())).UTC()
}

// heldWait has -1 for none.
func heldWait[E any](name string, at func(*E) **time.Duration) held[E] {
	isHeld := func(e *E) bool { return *at(e) != nil && **at(e) >= 0 }
	return held[E]{
		name: name,
		column: func(name string, of nested[E]) Column {
			return of.numbers(name, func(e *E) int64 {
				if isHeld(e) {
					return int64(**at(e))
				}
				return -1
			})
		},
		take: func(e *E) {
			if isHeld(e) {
				*at(e) = nil
			}
		},
		put: func(e *E, from *rowReader) {
			if wait := time.Duration(from.number()); wait >= 0 {
				*at(e) = &wait
			}
		},
	}
}

// heldSpanID holds the first of some ids, and has zeros for none.
func heldSpanID[E any](name string, at func(*E) *[]string) held[E] {
	type spanID = [8]byte
	first := func(e *E) (id spanID) {
		var digits, again [2 * len(id)]byte
		if ids := *at(e); len(ids) > 0 && len(ids[0]) == len(digits) {
			copy(digits[:], ids[0])
			_, _ = hex.Decode(id[:], digits[:]) // Only lower-case digits come back the same.
			hex.Encode(again[:], id[:])
		}
		if digits != again {
			return spanID{}
		}
		return id
	}
	return held[E]{
		name: name,
		column: func(name string, of nested[E]) Column {
			return of.each(name, "FixedString(8)", func(into *proto.Buffer, e *E) { id := first(e); into.PutRaw(id[:]) })
		},
		take: func(e *E) {
			if first(e) != (spanID{}) {
				*at(e) = (*at(e))[1:]
			}
		},
		put: func(e *E, from *rowReader) {
			var id spanID
			if from.err = errors.Join(from.err, from.ReadFull(id[:])); id != (spanID{}) {
				*at(e) = append([]string{hex.EncodeToString(id[:])}, *at(e)...)
			}
		},
	}
}

// heldJSON holds a field as the API's JSON. Each block of rows gets an encoder of its own.
func heldJSON[E, F any](name string, at func(*E) *F, column func(nested[E], string, func(*E) string) Column, encoder func() func(*F) string) held[E] {
	return held[E]{
		name: name,
		column: func(name string, of nested[E]) Column {
			encode := encoder()
			return column(of, name, func(e *E) string { return encode(at(e)) })
		},
		take: func(e *E) { *at(e) = *new(F) },
		put: func(e *E, from *rowReader) {
			if text := from.text(); from.err == nil {
				from.err = json.Unmarshal([]byte(text), at(e))
			}
		},
	}
}

func heldColumns[E any](prefix string, fields []held[E], of nested[E]) []Column {
	return valuesOf(fields, func(h *held[E]) Column { return h.column(prefix+h.name, of) })
}

// takeHeld goes backwards, so that a field may be stored as its difference from one before it.
func takeHeld[E any](fields []held[E], e *E) {
	for i := range slices.Backward(fields) {
		fields[i].take(e)
	}
}
