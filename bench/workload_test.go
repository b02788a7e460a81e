package main

import (
	"bytes"
	"slices"
	"testing"
	"time"

	"github.com/retrylens/retrylens/internal/audit"
	"github.com/retrylens/retrylens/internal/otlp"
)

func TestTheAuditOfAWorkloadMatchesItsLedger(t *testing.T) {
	w := flood(4000, time.Minute)
	w.promptBytes = 100
	var sent ledger
	var decoded otlp.Export
	exports := slices.Collect(w.exports(&sent))
	for _, export := range exports {
		if err := decoded.DecodeProto(otlp.Traces, export); err != nil {
			t.Fatal(err)
		}
	}
	audited := ledger{Spans: len(decoded.Records)}
	for _, r := range audit.All(decoded.Records, audit.Settings{}) {
		audited.Runs++
		audited.ModelAttempts += int(r.ModelAttempts)
		audited.ToolAttempts += int(r.ToolAttempts)
		audited.Retries += int(r.Retries)
		audited.InputTokens += int(r.InputTokens)
	}
	if audited != sent || sent.Retries == 0 || sent.Spans < w.spans {
		t.Errorf("audited %+v, sent %+v", audited, sent)
	}
	if !slices.EqualFunc(exports, slices.Collect(w.exports(&ledger{})), bytes.Equal) {
		t.Error("the same seed gave other bytes")
	}
}
