package parcel

import (
	"slices"
	"time"

	"github.com/retrylens/retrylens/internal/evidence"
)

// One audit reads at most this much of a run. The rest stays stored.
const (
	MaxRunRecords = 100_000
	MaxRunBytes   = 128 << 20
)

// Trace is the evidence of one trace, without copies.
type Trace struct {
	Records []evidence.Record
	// Arrived is when the oldest of the records arrived.
	Arrived time.Time
	// Cut says that some evidence is left out: there is more than one audit reads, or it is damaged.
	Cut bool
}

// Opener unpacks one trace after another in the same memory. The zero value is ready.
type Opener struct {
	trace Trace
	attrs evidence.Attrs
	bytes int
	// seen holds the place of each record.
	seen map[identity]int

	origins  map[string]*evidence.Origin
	keyLists map[string]*[]string
	// slots and ids are those of the parcel being read.
	slots []slot
	ids   []evidence.SpanID
}

type identity struct {
	id       evidence.SpanID
	kind     evidence.Kind
	revision uint8
}

// A slot is one of a parcel's shared texts, unpacked. A key list comes with the last record that had it.
type slot struct {
	origin                    *evidence.Origin
	keys                      *[]string
	name, message, traceState string
	attrs                     evidence.Attrs
}

// Open unpacks the parcels of a trace, which come oldest first, so that a cut run keeps the same
// records in every audit. The next call overwrites the trace, but none of the strings in it.
func (o *Opener) Open(parcels []Parcel) *Trace {
	// Clearing a map takes as long as it has ever been large.
	const smallTrace = 1000
	if o.seen == nil || len(o.seen) > smallTrace {
		*o = Opener{seen: map[identity]int{}, origins: map[string]*evidence.Origin{}, keyLists: map[string]*[]string{}}
	}
	clear(o.seen)
	o.trace = Trace{Records: slices.Grow(o.trace.Records[:0], min(Records(parcels), MaxRunRecords+1))}
	o.attrs, o.bytes = o.attrs[:0], 0
	for i := 0; i < len(parcels) && !o.trace.Cut; i++ {
		if i == 0 || parcels[i].Arrived.Before(o.trace.Arrived) {
			o.trace.Arrived = parcels[i].Arrived
		}
		o.unpack(&parcels[i])
	}
	return &o.trace
}

func (o *Opener) unpack(p *Parcel) {
	o.slots, o.ids = append(o.slots[:0], make([]slot, len(p.Shared))...), o.ids[:0]
	texts, numbers := reader{rest: p.Texts}, reader{rest: p.Numbers}
	var end int64
	for range p.Records {
		kept := o.trace.Records
		o.trace.Records = append(o.trace.Records, evidence.Record{Trace: p.Trace})
		r := &o.trace.Records[len(kept)]
		r.ID, r.Parent = o.readID(&numbers), o.readID(&numbers)
		r.Start = end + numbers.signed()
		r.End = r.Start + numbers.signed()
		end = r.End
		before := len(texts.rest)
		o.readTexts(&texts, p.Shared, r)

		key := identity{r.ID, r.Kind, r.Revision}
		at, copied := o.seen[key]
		o.trace.Cut = texts.damaged || numbers.damaged || !copied && (len(kept) >= MaxRunRecords || o.bytes >= MaxRunBytes)
		if copied && !o.trace.Cut && r.Losses() < kept[at].Losses() {
			kept[at] = *r
		}
		if copied || o.trace.Cut {
			o.trace.Records = kept
		} else {
			const recordSize, attrSize = 288, 32
			o.seen[key], o.bytes = len(kept), o.bytes+recordSize+attrSize*len(r.Attrs)+before-len(texts.rest)
		}
		if o.trace.Cut {
			return
		}
	}
}

func (o *Opener) readID(numbers *reader) (id evidence.SpanID) {
	switch ago := numbers.count(); {
	case ago == 0:
		copy(id[:], numbers.take(uint64(len(id))))
		o.ids = append(o.ids, id)
	case ago <= uint64(len(o.ids)):
		id = o.ids[uint64(len(o.ids))-ago]
	default:
		numbers.fail()
	}
	return id
}

func (o *Opener) readTexts(texts *reader, shared []string, r *evidence.Record) {
	const headBytes = 4
	head, origin, keys := texts.take(headBytes), texts.count(), texts.count()
	if texts.damaged || max(origin, keys) >= uint64(len(shared)) {
		texts.fail()
		return
	}
	r.Kind, r.SpanKind, r.Status, r.Revision = evidence.Kind(head[0]), evidence.SpanKind(head[1]), evidence.Status(head[2]), head[3]
	from, like := &o.slots[origin], &o.slots[keys]
	if from.origin == nil {
		from.origin = unpackOnce(o.origins, shared[origin], unpackOrigin)
	}
	if like.keys == nil {
		like.keys = unpackOnce(o.keyLists, shared[keys], unpackKeys)
	}
	r.Origin = *from.origin
	r.Name, r.Message, r.TraceState = texts.value(like.name), texts.value(like.message), texts.value(like.traceState)
	r.Events = unpackEvents(texts.value(""))
	r.Attrs = o.reserve(len(*like.keys))
	for i, key := range *like.keys {
		var before string
		if like.attrs != nil {
			before = like.attrs[i].Value
		}
		r.Attrs[i] = evidence.Attr{Key: key, Value: texts.value(before)}
	}
	like.name, like.message, like.traceState, like.attrs = r.Name, r.Message, r.TraceState, r.Attrs
}

// reserve hands out attributes from blocks, since growing one slice would keep every outgrown copy alive.
func (o *Opener) reserve(count int) evidence.Attrs {
	const block = 4096
	if count == 0 {
		return nil
	}
	if len(o.attrs)+count > cap(o.attrs) {
		o.attrs = make(evidence.Attrs, 0, max(block, count))
	}
	from := len(o.attrs)
	o.attrs = o.attrs[:from+count]
	return slices.Clip(o.attrs[from:])
}

func (r *reader) value(before string) string {
	if size := r.count(); size > 0 {
		return r.take(size - 1)
	}
	return before
}

func unpackOnce[V any](known map[string]*V, packed string, unpack func(*reader) V) *V {
	value := known[packed]
	if value == nil {
		value = new(unpack(&reader{rest: packed}))
		known[packed] = value
	}
	return value
}

func unpackOrigin(r *reader) evidence.Origin {
	return evidence.Origin{Service: r.text(), Instance: r.text(), Language: r.text(), Scope: r.text(), ScopeVersion: r.text(), Resource: r.pairs()}
}

func unpackKeys(r *reader) (keys []string) {
	for r.rest != "" {
		keys = append(keys, r.text())
	}
	return keys
}

func unpackEvents(packed string) (events []evidence.Event) {
	for r := (reader{rest: packed}); r.rest != ""; {
		events = append(events, evidence.Event{Name: r.text(), Time: r.signed(), Attrs: (&reader{rest: r.text()}).pairs()})
	}
	return events
}
