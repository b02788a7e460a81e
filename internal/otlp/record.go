package otlp

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"strconv"

	"github.com/zeebo/xxh3"

	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/intake/scrub"
)

func (d *decoder) readSpan(message []byte, r *evidence.Record) error {
	r.Kind, d.attrs = evidence.Span, d.attrs[:0]
	var trace, id, parent []byte
	var start, end, dropped, harmless uint64
	var links [][]byte
	f := fields{rest: message}
	for f.next() {
		switch f.tag {
		case 1<<3 | sized:
			trace = f.bytes
		case 2<<3 | sized:
			id = f.bytes
		case 3<<3 | sized:
			r.TraceState = scrub.Text(f.text())
		case 4<<3 | sized:
			parent = f.bytes
		case 5<<3 | sized:
			r.Name = d.of(&f)
		case 6<<3 | varint:
			r.SpanKind = evidence.SpanKind(f.number)
		case 7<<3 | fixed64:
			start = f.number
		case 8<<3 | fixed64:
			end = f.number
		case 9<<3 | sized:
			var isHarmless bool
			if d.attrs, isHarmless = d.appendSpanAttr(d.attrs, &f); isHarmless {
				harmless |= 1 << (len(d.attrs) - 1)
			}
		case 10<<3 | varint:
			dropped = f.number
		case 11<<3 | sized:
			f.check(d.readEvent(f.bytes, r))
		case 13<<3 | sized:
			links = append(links, f.bytes)
		case 15<<3 | sized:
			f.check(readStatus(f.bytes, r))
		case unreadable<<3 | sized:
			f.err = errors.New(f.text())
		}
	}
	switch {
	case f.err != nil:
	case !setID(r.Trace[:], trace) || r.Trace.IsZero():
		f.err = errors.New("its trace id is not 16 bytes, or is all zero")
	case !setID(r.ID[:], id) || r.ID.IsZero():
		f.err = errors.New("its span id is not 8 bytes, or is all zero")
	case !setID(r.Parent[:], parent):
		f.err = errors.New("its parent span id is not 8 bytes")
	case start == 0 || max(start, end) > math.MaxInt64:
		f.err = errors.New("it has no start time, or a time after the year 2262")
	}
	if f.err != nil {
		return fmt.Errorf("span %.80q: %w", scrub.Text(r.Name), f.err)
	}
	d.keepLink(links, r.Trace)
	if dropped > 0 {
		d.attrs.Set(evidence.DroppedAttributes, strconv.FormatUint(dropped, 10))
	}
	// A clock that was set back during the span must not give a negative duration.
	r.Start, r.End, r.Attrs = int64(start), int64(max(start, end)), d.keep(d.attrs)
	if restoreIdentity(r); len(r.Attrs) != len(d.attrs) || r.Kind != evidence.Span {
		harmless = 0
	}
	d.Keep.Record(r, harmless)
	return nil
}

// setID accepts an absent id, or one of the right length.
func setID(id, sent []byte) bool {
	copy(id, sent)
	return len(sent) == 0 || len(sent) == len(id)
}

func (d *decoder) readEvent(message []byte, r *evidence.Record) error {
	var event evidence.Event
	f := fields{rest: message}
	for f.next() {
		switch f.tag {
		case 1<<3 | fixed64:
			event.Time = int64(min(f.number, math.MaxInt64))
		case 2<<3 | sized:
			event.Name = f.text()
		case 3<<3 | sized:
			event.Attrs = d.appendAttr(event.Attrs, &f)
		}
	}
	if event.Name != "" || len(event.Attrs) > 0 {
		r.Events = append(r.Events, event)
	}
	return f.err
}

// keepLink adds what a span's only link says to its attributes. Several links are a batch, and name no one job.
// A link that cannot be read costs the span nothing.
func (d *decoder) keepLink(links [][]byte, own evidence.TraceID) {
	if len(links) != 1 {
		return
	}
	var trace evidence.TraceID
	var attrs evidence.Attrs
	for f := (fields{rest: links[0]}); f.next(); {
		switch {
		case f.tag == 1<<3|sized && len(f.bytes) == len(trace):
			trace = evidence.TraceID(f.bytes)
		case f.tag == 4<<3|sized:
			attrs = d.appendAttr(attrs, &f)
		}
	}
	if !trace.IsZero() && trace != own {
		d.attrs = append(d.attrs, evidence.Attr{Key: evidence.LinkedTrace, Value: trace.String()})
	}
	if message := attrs.Get("messaging.message.id"); message != "" {
		d.attrs = append(d.attrs, evidence.Attr{Key: evidence.LinkedMessage, Value: message})
	}
}

func readStatus(message []byte, r *evidence.Record) error {
	f := fields{rest: message}
	for f.next() {
		switch f.tag {
		case 2<<3 | sized:
			r.Message = f.text()
		case 3<<3 | varint:
			r.Status = evidence.Status(f.number)
		}
	}
	return f.err
}

func (d *decoder) readLog(message []byte, r *evidence.Record) error {
	r.Kind, d.attrs = evidence.Log, d.attrs[:0]
	var trace, parent []byte
	var at, observed uint64
	f := fields{rest: message}
	for f.next() {
		switch f.tag {
		case 1<<3 | fixed64:
			at = f.number
		case 5<<3 | sized:
			r.Message, _, f.err = d.readValue(f.bytes, 0)
		case 6<<3 | sized:
			d.attrs = d.appendAttr(d.attrs, &f)
		case 9<<3 | sized:
			trace = f.bytes
		case 10<<3 | sized:
			parent = f.bytes
		case 11<<3 | fixed64:
			observed = f.number
		case 12<<3 | sized:
			r.Name = d.of(&f)
		case unreadable<<3 | sized:
			f.err = errors.New(f.text())
		}
	}
	at = cmp.Or(at, observed)
	if f.err == nil && (at == 0 || at > math.MaxInt64) {
		f.err = errors.New("it has no time, or one after the year 2262")
	}
	if f.err != nil {
		return fmt.Errorf("log record: %w", f.err)
	}
	// OTLP says to read a log record with an invalid id as one that belongs to no trace.
	if !setID(r.Trace[:], trace) || !setID(r.Parent[:], parent) {
		r.Trace, r.Parent = evidence.TraceID{}, evidence.SpanID{}
	}
	r.Start, r.End, r.Attrs = int64(at), int64(at), d.keep(d.attrs)
	r.ID = logID(r, observed)
	restoreIdentity(r)
	d.Keep.Record(r, 0)
	return nil
}

// logID hashes a log record's content, so that it is the same in any encoding and resend.
func logID(r *evidence.Record, observed uint64) (id evidence.SpanID) {
	hash := uint64(r.Start)
	mix := func(texts ...string) {
		for _, text := range texts {
			hash = xxh3.HashStringSeed(text, hash)
		}
	}
	mix(r.Name, r.Message, string(r.Parent[:]), r.Origin.Service, r.Origin.Instance, r.Origin.Scope)
	for _, attr := range r.Attrs {
		mix(attr.Key, attr.Value)
	}
	binary.BigEndian.PutUint64(id[:], hash^observed)
	return id
}
