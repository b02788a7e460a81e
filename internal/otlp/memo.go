package otlp

import (
	"github.com/zeebo/xxh3"

	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/intake/scrub"
)

// memo remembers what short stretches of the wire stood for. Most attributes repeat from span to
// span, and are then neither decoded, allocated nor searched for secrets again.
type memo struct {
	texts
	pairs [1024]pair
}

// texts holds short strings by their hash.
type texts [512]string

// of returns the text that f is at.
func (t *texts) of(f *fields) string {
	const longest = 64
	if len(f.bytes) > longest {
		return f.text()
	}
	slot := &t[xxh3.Hash(f.bytes)%uint64(len(t))]
	if *slot != string(f.bytes) {
		*slot = f.text()
	}
	return *slot
}

type pair struct {
	wire string
	attr evidence.Attr
	// seen is the hash of the last other pair that came by. One takes the slot only when it comes again.
	seen uint64
}

// appendSpanAttr is appendAttr, and also reports whether the attribute needs no scrubbing.
func (m *memo) appendSpanAttr(attrs evidence.Attrs, f *fields) (_ evidence.Attrs, harmless bool) {
	const longest = 160
	if len(f.bytes) == 0 || len(f.bytes) > longest {
		return m.appendAttr(attrs, f), false
	}
	hash := xxh3.Hash(f.bytes)
	slot := &m.pairs[hash%uint64(len(m.pairs))]
	if slot.wire == string(f.bytes) {
		return append(attrs, slot.attr), true
	}
	before := len(attrs)
	attrs = m.appendAttr(attrs, f)
	harmless = f.err == nil && len(attrs) > before && scrub.Harmless(attrs[before])
	if harmless && slot.seen == hash {
		slot.wire, slot.attr = string(f.bytes), attrs[before]
	}
	slot.seen = hash
	return attrs, harmless
}
