package store

import (
	"encoding/binary"
	"strconv"

	"github.com/retrylens/retrylens/internal/evidence"
)

// A packed column is a sequence of texts, each after its length as a uvarint:
//
//	origin       service, instance, language, scope, scope version, then key, value, ...
//	attr_keys    key, ...
//	attr_values  value, ...
//	events       for each event: name, time, then its packed key, value, ... as one text
//
// Records of one kind have the same keys and origin, so those columns are dictionaries,
// and only the values cost space. Arrays would cost a reflection call for each element.

func pack(packed []byte, text string) []byte {
	return append(binary.AppendUvarint(packed, uint64(len(text))), text...)
}

// unpack takes the first text off packed. The result shares its memory.
func unpack(packed *string) string {
	rest := *packed
	size, width := binary.Uvarint([]byte(rest[:min(len(rest), binary.MaxVarintLen32)]))
	if width <= 0 || size > uint64(len(rest)-width) {
		*packed = ""
		return ""
	}
	end := width + int(size)
	*packed = rest[end:]
	return rest[width:end]
}

func packPairs(packed []byte, attrs evidence.Attrs) []byte {
	for _, attr := range attrs {
		packed = pack(pack(packed, attr.Key), attr.Value)
	}
	return packed
}

func unpackPairs(packed string) (attrs evidence.Attrs) {
	for packed != "" {
		attrs = append(attrs, evidence.Attr{Key: unpack(&packed), Value: unpack(&packed)})
	}
	return attrs
}

func packOrigin(packed []byte, o *evidence.Origin) []byte {
	for _, text := range [...]string{o.Service, o.Instance, o.Language, o.Scope, o.ScopeVersion} {
		packed = pack(packed, text)
	}
	return packPairs(packed, o.Resource)
}

func unpackOrigin(packed string) (o evidence.Origin) {
	for _, text := range [...]*string{&o.Service, &o.Instance, &o.Language, &o.Scope, &o.ScopeVersion} {
		*text = unpack(&packed)
	}
	o.Resource = unpackPairs(packed)
	return o
}

func packKeys(packed []byte, attrs evidence.Attrs) []byte {
	for i := range attrs {
		packed = pack(packed, attrs[i].Key)
	}
	return packed
}

func unpackKeys(packed string) (keys []string) {
	for packed != "" {
		keys = append(keys, unpack(&packed))
	}
	return keys
}

func packValues(packed []byte, attrs evidence.Attrs) []byte {
	for i := range attrs {
		packed = pack(packed, attrs[i].Value)
	}
	return packed
}

func unpackAttrs(keys []string, values string) evidence.Attrs {
	if len(keys) == 0 {
		return nil
	}
	attrs := make(evidence.Attrs, len(keys))
	for i, key := range keys {
		attrs[i] = evidence.Attr{Key: key, Value: unpack(&values)}
	}
	return attrs
}

func packEvents(packed []byte, events []evidence.Event) []byte {
	for _, event := range events {
		packed = pack(packed, event.Name)
		packed = pack(packed, strconv.FormatInt(event.Time, 10))
		packed = pack(packed, string(packPairs(nil, event.Attrs)))
	}
	return packed
}

func unpackEvents(packed string) (events []evidence.Event) {
	for packed != "" {
		event := evidence.Event{Name: unpack(&packed)}
		event.Time, _ = strconv.ParseInt(unpack(&packed), 10, 64)
		event.Attrs = unpackPairs(unpack(&packed))
		events = append(events, event)
	}
	return events
}

// dictionary gives equal packed values the same string.
type dictionary map[string]string

func (d dictionary) intern(packed []byte) string {
	text, ok := d[string(packed)]
	if !ok {
		text = string(packed)
		d[text] = text
	}
	return text
}

// memoize unpacks each distinct value of a dictionary column once.
func memoize[V any](unpack func(string) V) func(string) V {
	known := map[string]V{}
	return func(packed string) V {
		value, ok := known[packed]
		if !ok {
			value = unpack(packed)
			known[packed] = value
		}
		return value
	}
}
