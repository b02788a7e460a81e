package otlp

import (
	"cmp"
	"slices"

	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/intake/scrub"
)

// maxResourceAttrs is the SDKs' default limit on attributes. Every record repeats its resource.
const maxResourceAttrs = 128

// mostReserved keeps a request of empty records from claiming memory that it will not use.
const mostReserved = 8192

// decoder reads exports. Traces and logs number their outer messages alike.
type decoder struct {
	*Export
	*memo
	signal Signal
	// attrs is reused, so that a record's own are allocated once, at their final size.
	attrs evidence.Attrs
}

// DecodeProto adds a protobuf export request to e. After an error e is of no use.
func (e *Export) DecodeProto(signal Signal, request []byte) error {
	if e.memo == nil {
		e.memo = new(memo)
	}
	d := decoder{Export: e, memo: e.memo, signal: signal}
	if signal != Metrics {
		e.Records = slices.Grow(e.Records, min(countRecords(request), mostReserved))
	}
	f := fields{rest: request}
	for f.next() {
		if f.tag == 1<<3|sized && signal != Metrics {
			f.check(d.readResourceGroup(f.bytes))
		}
	}
	return f.err
}

// countRecords spares the growth of a slice of large records.
func countRecords(request []byte) (count int) {
	for groups := (fields{rest: request}); groups.next(); {
		for scopes := (fields{rest: groups.bytes}); groups.tag == 1<<3|sized && scopes.next(); {
			for f := (fields{rest: scopes.bytes}); scopes.tag == 2<<3|sized && f.next(); {
				if f.tag == 2<<3|sized {
					count++
				}
			}
		}
	}
	return count
}

// SignalOf tells what a protobuf export holds by where its first record has its time.
func SignalOf(request []byte) Signal {
	group := first(request, 1<<3|sized)
	for scopes := (fields{rest: group}); scopes.next(); {
		if scopes.tag != 2<<3|sized {
			continue
		}
		for f := (fields{rest: first(scopes.bytes, 2<<3|sized)}); f.next(); {
			switch f.tag {
			case 7<<3 | fixed64, 8<<3 | fixed64:
				return Traces
			case 1<<3 | fixed64, 11<<3 | fixed64:
				return Logs
			}
		}
	}
	return Metrics
}

func (d *decoder) readResourceGroup(message []byte) error {
	origin, err := d.readResource(first(message, 1<<3|sized))
	f := fields{rest: message, err: err}
	for f.next() {
		// Field 1000 is where exporters older than OTLP 0.19 put their scopes.
		if f.tag == 2<<3|sized || f.tag == 1000<<3|sized && first(message, 2<<3|sized) == nil {
			f.check(d.readScopeGroup(f.bytes, origin))
		}
	}
	return f.err
}

func (d *decoder) readResource(message []byte) (evidence.Origin, error) {
	var attrs evidence.Attrs
	f := fields{rest: message}
	for f.next() {
		if f.tag == 1<<3|sized {
			attrs = d.appendAttr(attrs, &f)
		}
	}
	return d.originOf(attrs), f.err
}

func (e *Export) originOf(attrs evidence.Attrs) evidence.Origin {
	attrs = e.Keep.Attributes(attrs)
	origin := evidence.Origin{
		Service:  cmp.Or(attrs.Get("service.name"), "unknown_service"),
		Instance: attrs.Get("service.instance.id"),
		Language: attrs.Get("telemetry.sdk.language"),
	}
	if host, pid := attrs.Get("host.name"), attrs.Get("process.pid"); origin.Instance == "" {
		origin.Instance = host + pid
		if host != "" && pid != "" {
			origin.Instance = host + ":" + pid
		}
	}
	attrs = slices.DeleteFunc(attrs, func(a evidence.Attr) bool {
		return a.Key == "service.name" || a.Key == "service.instance.id" || a.Key == "telemetry.sdk.language"
	})
	if len(attrs) > 0 {
		origin.Resource = slices.Clip(attrs[:min(len(attrs), maxResourceAttrs)])
	}
	return origin
}

func (d *decoder) readScopeGroup(message []byte, origin evidence.Origin) error {
	for f := (fields{rest: first(message, 1<<3|sized)}); f.next(); {
		switch f.tag {
		case 1<<3 | sized:
			origin.Scope = scrub.Text(f.text())
		case 2<<3 | sized:
			origin.ScopeVersion = scrub.Text(f.text())
		}
	}
	read := d.readSpan
	if d.signal == Logs {
		read = d.readLog
	}
	f := fields{rest: message}
	for f.next() {
		if f.tag != 2<<3|sized {
			continue
		}
		if len(d.Records)+d.Rejected >= MaxRecords {
			return ErrTooManyRecords
		}
		d.Records = append(d.Records, evidence.Record{Origin: origin})
		last := len(d.Records) - 1
		if err := read(f.bytes, &d.Records[last]); err != nil {
			d.Records = d.Records[:last]
			d.Add(Rejections{1, err.Error()})
		}
	}
	return f.err
}
