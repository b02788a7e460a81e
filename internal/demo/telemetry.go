package demo

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"go.opentelemetry.io/otel/exporters/otlp/otlplog/otlploghttp"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	sdklog "go.opentelemetry.io/otel/sdk/log"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
)

const (
	exportEvery   = 300 * time.Millisecond
	exportTimeout = 30 * time.Second
	// queuedSpans holds the whole opening, so that a slow start of the server drops nothing.
	queuedSpans = 1 << 14
)

// telemetry is one pair of exporters under the providers of all services.
type telemetry struct {
	exporter sdktrace.SpanExporter
	spans    sdktrace.SpanProcessor
	logs     sdklog.Processor
	traces   map[string]*sdktrace.TracerProvider
	events   map[string]*sdklog.LoggerProvider
}

// newTelemetry overrides the OTEL_* variables of the user's shell, which are meant for their own agents.
func newTelemetry(ctx context.Context, otlpURL, token string, wire http.RoundTripper) (*telemetry, error) {
	client, headers := &http.Client{Transport: wire, Timeout: exportTimeout}, map[string]string{}
	if token != "" {
		headers["Authorization"] = "Bearer " + token
	}
	spanExporter, spanErr := otlptracehttp.New(ctx, otlptracehttp.WithEndpointURL(otlpURL+"/v1/traces"),
		otlptracehttp.WithHTTPClient(client), otlptracehttp.WithHeaders(headers))
	logExporter, logErr := otlploghttp.New(ctx, otlploghttp.WithEndpointURL(otlpURL+"/v1/logs"),
		otlploghttp.WithHTTPClient(client), otlploghttp.WithHeaders(headers))
	if err := errors.Join(spanErr, logErr); err != nil {
		return nil, fmt.Errorf("set up the demo's exporters: %w", err)
	}
	t := &telemetry{
		exporter: spanExporter,
		spans:    sdktrace.NewBatchSpanProcessor(spanExporter, sdktrace.WithBatchTimeout(exportEvery), sdktrace.WithMaxQueueSize(queuedSpans)),
		logs:     sdklog.NewBatchProcessor(logExporter, sdklog.WithExportInterval(exportEvery)),
		traces:   map[string]*sdktrace.TracerProvider{},
		events:   map[string]*sdklog.LoggerProvider{},
	}
	for _, s := range services {
		origin := s.deployment("production", s.version)
		t.traces[s.name] = sdktrace.NewTracerProvider(sdktrace.WithResource(origin),
			sdktrace.WithSampler(sdktrace.AlwaysSample()), sdktrace.WithSpanProcessor(recorder{t.spans}))
		t.events[s.name] = sdklog.NewLoggerProvider(sdklog.WithResource(origin), sdklog.WithProcessor(t.logs))
	}
	return t, nil
}

func (t *telemetry) close() error {
	ctx, cancel := context.WithTimeout(context.Background(), exportTimeout)
	defer cancel()
	return errors.Join(t.spans.Shutdown(ctx), t.logs.Shutdown(ctx))
}
