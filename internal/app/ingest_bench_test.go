package app_test

import (
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/retrylens/retrylens/internal/app/apptest"
	"github.com/retrylens/retrylens/internal/otlp/otlptest"
)

// BenchmarkIngest times exports of 525 spans over 16 connections until all are audited.
func BenchmarkIngest(b *testing.B) {
	const runsPerExport = 25
	s := apptest.Start(b)
	exports := make([][]byte, b.N)
	for i := range exports {
		exports[i] = otlptest.Proto(otlptest.Runs(i*runsPerExport, runsPerExport))
	}
	b.ResetTimer()
	var clients errgroup.Group
	clients.SetLimit(16)
	for _, export := range exports {
		clients.Go(func() error { return post(b.Context(), s.OTLP+"/v1/traces", "application/x-protobuf", export) })
	}
	if err := clients.Wait(); err != nil {
		b.Fatal(err)
	}
	s.WaitAudited()
	b.ReportMetric(float64(b.N*runsPerExport*otlptest.SpansPerRun)/b.Elapsed().Seconds(), "spans/s")
}
