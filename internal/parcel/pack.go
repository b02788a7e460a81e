package parcel

import (
	"encoding/binary"
	"slices"

	"github.com/retrylens/retrylens/internal/evidence"
)

const (
	// mostRecords and mostBytes keep a row small, and the searches within a parcel short.
	mostRecords, mostBytes = 500, 1 << 20
	// nearIDs is how far back a span's id is looked for.
	nearIDs = 64
)

// Pack packs records by trace, each trace's in their order. The parcels share no memory with them.
func Pack(records []evidence.Record) []Parcel {
	// next chains the records of a trace, and last holds the end of each chain.
	var firsts []int
	next, last := make([]int, len(records)), map[evidence.TraceID]int{}
	for i := range records {
		if before, seen := last[records[i].Trace]; seen {
			next[before] = i
		} else {
			firsts = append(firsts, i)
		}
		last[records[i].Trace] = i
	}
	p := packer{parcels: make([]Parcel, 0, len(firsts)), interned: map[string]string{}}
	for _, at := range firsts {
		for more := true; more; at, more = next[at], next[at] > 0 {
			if p.Records == mostRecords || len(p.texts) >= mostBytes {
				p.seal()
			}
			p.add(&records[at])
		}
		p.seal()
	}
	return p.parcels
}

type packer struct {
	parcels  []Parcel
	interned map[string]string
	scratch  []byte

	// The rest is the parcel being filled.
	Parcel
	texts, numbers []byte
	shared         []string
	// users holds the last record that used each of shared.
	users []user
	ids   []evidence.SpanID
	end   int64
}

type user struct {
	*evidence.Record
	asOrigin bool
}

func (p *packer) seal() {
	p.Shared, p.Texts, p.Numbers = slices.Clone(p.shared), string(p.texts), string(p.numbers)
	p.parcels = append(p.parcels, p.Parcel)
	p.Parcel, p.end = Parcel{}, 0
	p.texts, p.numbers, p.shared, p.users, p.ids = p.texts[:0], p.numbers[:0], p.shared[:0], p.users[:0], p.ids[:0]
}

func (p *packer) add(r *evidence.Record) {
	if p.Records++; p.Records == 1 {
		p.Trace, p.Start = r.Trace, r.Start
	}
	p.addID(r.ID)
	p.addID(r.Parent)
	p.numbers = binary.AppendVarint(binary.AppendVarint(p.numbers, r.Start-p.end), r.End-r.Start)
	p.end = r.End

	p.texts = append(p.texts, byte(r.Kind), byte(r.SpanKind), byte(r.Status), r.Revision)
	p.texts = binary.AppendUvarint(p.texts, uint64(p.originOf(r)))
	keys, like := p.keysOf(r)
	p.texts = binary.AppendUvarint(p.texts, uint64(keys))
	p.addValue(r.Name, like != nil && like.Name == r.Name)
	p.addValue(r.Message, like != nil && like.Message == r.Message)
	p.addValue(r.TraceState, like != nil && like.TraceState == r.TraceState)
	p.addValue(packEvents(r.Events), false)
	for i := range r.Attrs {
		p.addValue(r.Attrs[i].Value, like != nil && like.Attrs[i].Value == r.Attrs[i].Value)
	}
}

func (p *packer) addID(id evidence.SpanID) {
	for ago := 1; ago <= min(nearIDs, len(p.ids)); ago++ {
		if p.ids[len(p.ids)-ago] == id {
			p.numbers = append(p.numbers, byte(ago))
			return
		}
	}
	p.numbers, p.ids = append(append(p.numbers, 0), id[:]...), append(p.ids, id)
}

func (p *packer) addValue(text string, repeats bool) {
	if repeats {
		p.texts = append(p.texts, 0)
		return
	}
	p.texts = append(binary.AppendUvarint(p.texts, uint64(len(text)+1)), text...)
}

func (p *packer) originOf(r *evidence.Record) int {
	o := &r.Origin
	for at, u := range p.users {
		if other := &u.Origin; u.asOrigin && o.Scope == other.Scope && o.Service == other.Service && o.Instance == other.Instance &&
			o.Language == other.Language && o.ScopeVersion == other.ScopeVersion && samePairs(o.Resource, other.Resource) {
			return at
		}
	}
	p.scratch = p.scratch[:0]
	for _, text := range [...]string{o.Service, o.Instance, o.Language, o.Scope, o.ScopeVersion} {
		p.scratch = appendText(p.scratch, text)
	}
	p.scratch = appendPairs(p.scratch, o.Resource)
	return p.share(user{r, true})
}

func samePairs(a, b evidence.Attrs) bool {
	return len(a) == len(b) && (len(a) == 0 || &a[0] == &b[0] || slices.Equal(a, b))
}

// keysOf returns the position of a record's key list, and the last record that had it.
func (p *packer) keysOf(r *evidence.Record) (at int, like *evidence.Record) {
	for at, u := range p.users {
		if !u.asOrigin && slices.EqualFunc(u.Attrs, r.Attrs, func(a, b evidence.Attr) bool { return a.Key == b.Key }) {
			p.users[at].Record = r
			return at, u.Record
		}
	}
	p.scratch = p.scratch[:0]
	for i := range r.Attrs {
		p.scratch = appendText(p.scratch, r.Attrs[i].Key)
	}
	return p.share(user{r, false}), nil
}

// share adds what scratch holds to the parcel's shared texts.
func (p *packer) share(first user) int {
	text, known := p.interned[string(p.scratch)]
	if !known {
		text = string(p.scratch)
		p.interned[text], p.sharedBytes = text, p.sharedBytes+len(text)
	}
	p.shared, p.users = append(p.shared, text), append(p.users, first)
	return len(p.shared) - 1
}

func packEvents(events []evidence.Event) string {
	var packed []byte
	for _, event := range events {
		packed = binary.AppendVarint(appendText(packed, event.Name), event.Time)
		packed = appendText(packed, string(appendPairs(nil, event.Attrs)))
	}
	return string(packed)
}
