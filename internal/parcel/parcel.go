// Package parcel packs the records of a trace into the form in which they are stored and wait for
// their audit: a tenth of their size in memory, and one row instead of many.
//
// The format is stored: keep it readable. Counts and positions are uvarints, and a text is its
// length and its bytes.
//
//	Shared   origins: service, instance, language, scope, scope version, then key, value, ...
//	         key lists: key, ...
//	Texts    for each record: kind, span kind, status and revision as a byte each; the positions of its
//	         origin and key list in Shared; then name, message, trace state, events and a value for each key.
//	         Each of these is its length plus one and its bytes, or 0 where the last record with that key list had the same.
//	         Events are name, time as a varint, and key, value, ... as one text, for each.
//	Numbers  for each record: id and parent, each as 0 and eight bytes, or as how many ids ago it was written;
//	         then as varints its start after the last record's end, and its duration.
//
// Numbers are apart because they hardly shrink, and would spoil the compression of the texts.
package parcel

import (
	"encoding/binary"
	"time"

	"github.com/retrylens/retrylens/internal/evidence"
)

// Parcel is some records of one trace. It is never modified once it is stored.
type Parcel struct {
	Trace evidence.TraceID
	// Start is that of the first record.
	Start   int64
	Records uint32
	// Shared holds what repeats from parcel to parcel, and is stored in a dictionary.
	Shared         []string
	Texts, Numbers string
	// Arrived is when the parcel was stored.
	Arrived time.Time

	// sharedBytes is the size of the shared texts that this parcel was the first of its packing to use.
	sharedBytes int
}

// Size estimates the bytes of memory that the parcel takes.
func (p *Parcel) Size() int {
	const fixed, reference = 128, 16
	return fixed + reference*len(p.Shared) + p.sharedBytes + len(p.Texts) + len(p.Numbers)
}

// Size adds up the sizes of parcels.
func Size(parcels []Parcel) (bytes int) {
	for i := range parcels {
		bytes += parcels[i].Size()
	}
	return bytes
}

// Records counts the records in parcels.
func Records(parcels []Parcel) (records int) {
	for i := range parcels {
		records += int(parcels[i].Records)
	}
	return records
}

func appendText(packed []byte, text string) []byte {
	return append(binary.AppendUvarint(packed, uint64(len(text))), text...)
}

func appendPairs(packed []byte, attrs evidence.Attrs) []byte {
	for _, attr := range attrs {
		packed = appendText(appendText(packed, attr.Key), attr.Value)
	}
	return packed
}

// A reader takes values off the front of a text, whose memory they share. Past its end it reads zeros.
type reader struct {
	rest    string
	damaged bool
}

func (r *reader) fail() { r.rest, r.damaged = "", true }

func (r *reader) take(size uint64) (taken string) {
	if size > uint64(len(r.rest)) {
		r.fail()
		return ""
	}
	taken, r.rest = r.rest[:size], r.rest[size:]
	return taken
}

func (r *reader) count() uint64 {
	value, width := binary.Uvarint([]byte(r.rest[:min(len(r.rest), binary.MaxVarintLen64)]))
	if width <= 0 {
		r.fail()
		return 0
	}
	r.rest = r.rest[width:]
	return value
}

func (r *reader) signed() int64 {
	zigzag := r.count()
	return int64(zigzag>>1) ^ -int64(zigzag&1)
}

func (r *reader) text() string { return r.take(r.count()) }

func (r *reader) pairs() (attrs evidence.Attrs) {
	for r.rest != "" {
		attrs = append(attrs, evidence.Attr{Key: r.text(), Value: r.text()})
	}
	return attrs
}
