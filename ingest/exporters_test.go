package ingest_test

import (
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"go.opentelemetry.io/collector/pdata/pmetric/pmetricotlp"
	"go.opentelemetry.io/collector/pdata/ptrace/ptraceotlp"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlplog/otlploghttp"
	"go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetrichttp"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/log"
	sdklog "go.opentelemetry.io/otel/sdk/log"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/encoding"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/retrylens/retrylens/internal/otlp/otlptest"
)

func TestTheGoSDKExportsEverySignal(t *testing.T) {
	s, ctx := startWithToken(t), t.Context()
	headers := map[string]string{"Authorization": "Bearer " + token}
	overHTTP, httpErr := otlptracehttp.New(ctx, otlptracehttp.WithEndpointURL(s.OTLP+"/v1/traces"),
		otlptracehttp.WithHeaders(headers), otlptracehttp.WithCompression(otlptracehttp.GzipCompression))
	overGRPC, grpcErr := otlptracegrpc.New(ctx, otlptracegrpc.WithEndpointURL("http://"+s.Addresses.OTLPGRPC),
		otlptracegrpc.WithHeaders(headers), otlptracegrpc.WithCompressor("gzip"))
	logExporter, logErr := otlploghttp.New(ctx, otlploghttp.WithEndpointURL(s.OTLP+"/v1/logs"), otlploghttp.WithHeaders(headers))
	metricExporter, metricErr := otlpmetrichttp.New(ctx, otlpmetrichttp.WithEndpointURL(s.OTLP+"/v1/metrics"), otlpmetrichttp.WithHeaders(headers))
	if err := errors.Join(httpErr, grpcErr, logErr, metricErr); err != nil {
		t.Fatal(err)
	}
	logs := sdklog.NewLoggerProvider(sdklog.WithProcessor(sdklog.NewBatchProcessor(logExporter)))
	metrics := sdkmetric.NewMeterProvider(sdkmetric.WithReader(sdkmetric.NewPeriodicReader(metricExporter)))
	counter, err := metrics.Meter("agent").Int64Counter("turns")
	counter.Add(ctx, 1)
	for _, exporter := range []sdktrace.SpanExporter{overHTTP, overGRPC} {
		traces := sdktrace.NewTracerProvider(sdktrace.WithBatcher(exporter))
		ctx, span := traces.Tracer("agent").Start(ctx, "chat", trace.WithAttributes(
			attribute.String("gen_ai.operation.name", "chat"), attribute.String("gen_ai.request.model", "gpt-4o-mini"),
			attribute.Int("gen_ai.usage.input_tokens", 700)))
		var line log.Record
		line.SetEventName("thinking")
		logs.Logger("agent").Emit(ctx, line)
		span.End()
		err = errors.Join(err, traces.ForceFlush(ctx), traces.Shutdown(ctx))
	}
	if err := errors.Join(err, logs.ForceFlush(ctx), logs.Shutdown(ctx), metrics.Shutdown(ctx)); err != nil {
		t.Fatal(err)
	}
	if totals := totalsOf(s); totals.Runs != 2 || totals.InputTokens != 1400 {
		t.Errorf("%+v", totals)
	}
	if read := count(t, s, "SELECT sum(evidence) FROM runs FINAL"); read != 4 {
		t.Errorf("the audits read %d records, want two spans and two log records", read)
	}
}

// grpcZstd compresses as the collector's exporter can.
type grpcZstd struct{}

func init() { encoding.RegisterCompressor(grpcZstd{}) }

func (grpcZstd) Name() string                                 { return "zstd" }
func (grpcZstd) Compress(w io.Writer) (io.WriteCloser, error) { return zstd.NewWriter(w) }
func (grpcZstd) Decompress(r io.Reader) (io.Reader, error)    { return zstd.NewReader(r) }

func TestGRPCStatuses(t *testing.T) {
	s := startWithToken(t)
	conn, err := grpc.NewClient(s.Addresses.OTLPGRPC, grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	client, traces := ptraceotlp.NewGRPCClient(conn), otlptest.Runs(0, 1)
	request := ptraceotlp.NewExportRequestFromTraces(traces)
	if _, err := client.Export(t.Context(), request); status.Code(err) != codes.Unauthenticated {
		t.Errorf("with no token: %v", err)
	}
	ctx := metadata.AppendToOutgoingContext(t.Context(), "authorization", "Bearer "+token)
	if _, err := pmetricotlp.NewGRPCClient(conn).Export(ctx, pmetricotlp.NewExportRequest()); err != nil {
		t.Errorf("metrics: %v", err)
	}

	// This is over gRPC's usual limit of 4 MiB.
	bad := traces.ResourceSpans().At(0).ScopeSpans().At(0).Spans().AppendEmpty()
	bad.Attributes().PutStr("padding", strings.Repeat("x", 5<<20))
	response, err := client.Export(ctx, request, grpc.UseCompressor("zstd"))
	if err != nil || response.PartialSuccess().RejectedSpans() != 1 {
		t.Errorf("one bad span: %v", err)
	}
	bad.Attributes().PutStr("padding", strings.Repeat("x", 64<<20))
	if _, err := client.Export(ctx, request, grpc.UseCompressor("zstd")); status.Code(err) != codes.ResourceExhausted {
		t.Errorf("over the limit: %v", err)
	}
	if totals := totalsOf(s); totals.ModelCalls != 10 {
		t.Errorf("%+v", totals)
	}
}
