package main

import (
	"runtime/debug"
	"slices"
	"testing"

	"github.com/retrylens/retrylens/internal/audit"
	"github.com/retrylens/retrylens/internal/audit/price"
	"github.com/retrylens/retrylens/internal/otlp"
	"github.com/retrylens/retrylens/internal/parcel"
	"github.com/retrylens/retrylens/internal/run"
)

// BenchmarkStages times the steps of a span that need no network or database.
func BenchmarkStages(b *testing.B) {
	defer debug.SetGCPercent(debug.SetGCPercent(400))
	var sent ledger
	requests := slices.Collect(flood(100_000, day).exports(&sent))
	stage := func(name string, step func()) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				step()
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*sent.Spans), "ns/span")
		})
	}
	var parcels []parcel.Parcel
	var runs []*run.Run
	var export otlp.Export
	decode := func() {
		parcels = parcels[:0]
		for _, request := range requests {
			if err := export.DecodeProto(otlp.Traces, request); err != nil {
				b.Fatal(err)
			}
			parcels = append(parcels, parcel.Pack(export.Records)...)
			export.Reset()
		}
	}
	settings := audit.Settings{Prices: price.New(nil)}
	auditAll := func() {
		var opener parcel.Opener
		runs = runs[:0]
		for i := range parcels {
			runs = append(runs, audit.Run(opener.Open(parcels[i:i+1]).Records, settings))
		}
	}
	decode()
	auditAll()
	stage("decode", decode)
	stage("audit", auditAll)
}
