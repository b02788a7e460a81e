package ingest

import (
	"github.com/prometheus/client_golang/prometheus"
	"google.golang.org/grpc/codes"
)

// counters says what became of exports and their records.
type counters struct {
	exports          *prometheus.CounterVec
	stored, rejected prometheus.Counter
}

func newCounters() counters {
	c := counters{
		exports: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "retrylens_ingest_exports_total", Help: "OTLP exports, by their answer.",
		}, []string{"answer"}),
		stored: prometheus.NewCounter(prometheus.CounterOpts{
			Name: "retrylens_ingest_stored_records_total", Help: "Spans and log records that were acknowledged.",
		}),
		rejected: prometheus.NewCounter(prometheus.CounterOpts{
			Name: "retrylens_ingest_rejected_records_total", Help: "Malformed spans and log records in exports that were otherwise stored.",
		}),
	}
	// A series that began at its first failure would hide that failure from rate().
	for _, answer := range []*refusal{nil, overloaded, unavailable, tooSlow, unauthorized, tooLarge, {}} {
		c.exports.WithLabelValues(answer.label())
	}
	return c
}

func (c counters) answered(refused *refusal) { c.exports.WithLabelValues(refused.label()).Inc() }

func (r *refusal) label() string {
	switch {
	case r == nil:
		return "stored"
	case r == overloaded:
		return "overloaded"
	case r == unavailable:
		return "unavailable"
	case r == tooSlow:
		return "too_slow"
	case r.grpc == codes.Unauthenticated:
		return "unauthorized"
	case r.grpc == codes.ResourceExhausted:
		return "too_large"
	}
	return "invalid"
}

// Register adds the receiver's metrics to a registry.
func (r *Receiver) Register(registry prometheus.Registerer) {
	registry.MustRegister(r.counters.exports, r.counters.stored, r.counters.rejected)
}
