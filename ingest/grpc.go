package ingest

import (
	"context"
	"io"
	"slices"
	"time"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/sync/semaphore"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	grpcencoding "google.golang.org/grpc/encoding"
	_ "google.golang.org/grpc/encoding/gzip" // registers the compressor
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/retrylens/retrylens/internal/otlp"
)

const (
	// gRPC reads a message whole before its size is known, so only a few are read at a time.
	grpcReaders     = 4
	grpcSlowReaders = 12
	grpcSlowAfter   = time.Second
	grpcReadTimeout = 30 * time.Second
)

var grpcMethods = map[string]otlp.Signal{
	"/opentelemetry.proto.collector.trace.v1.TraceService/Export":     otlp.Traces,
	"/opentelemetry.proto.collector.logs.v1.LogsService/Export":       otlp.Logs,
	"/opentelemetry.proto.collector.metrics.v1.MetricsService/Export": otlp.Metrics,
}

func init() { grpcencoding.RegisterCompressor(zstdCompressor{}) }

// GRPCServer returns a server of OTLP/gRPC. It handles the unary calls as streams, which
// lets it check the token before it reads a message.
func (r *Receiver) GRPCServer() *grpc.Server {
	readers := lanes{semaphore.NewWeighted(grpcReaders), semaphore.NewWeighted(grpcSlowReaders)}
	return grpc.NewServer(
		grpc.MaxRecvMsgSize(maxRequest),
		grpc.MaxConcurrentStreams(256),
		grpc.ForceServerCodecV2(rawCodec{}),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: 5 * time.Second, PermitWithoutStream: true}),
		grpc.UnknownServiceHandler(func(_ any, stream grpc.ServerStream) error { return r.serveGRPC(stream, readers) }),
	)
}

func (r *Receiver) serveGRPC(stream grpc.ServerStream, readers lanes) error {
	response, refused := r.exportGRPC(stream, readers)
	r.counters.answered(refused)
	if refused != nil {
		return status.Error(refused.grpc, refused.message)
	}
	return stream.SendMsg(response)
}

func (r *Receiver) exportGRPC(stream grpc.ServerStream, readers lanes) ([]byte, *refusal) {
	ctx := stream.Context()
	if r.token != "" && !slices.ContainsFunc(metadata.ValueFromIncomingContext(ctx, "authorization"), r.authorized) {
		return nil, unauthorized
	}
	method, _ := grpc.MethodFromServerStream(stream)
	signal, known := grpcMethods[method]
	if !known {
		return nil, &refusal{grpc: codes.Unimplemented, message: "only OTLP traces, logs and metrics are served here"}
	}
	body, refused := readers.receive(stream)
	if refused != nil {
		return nil, refused
	}
	l := &lease{memory: r.memory}
	defer l.resize(0)
	if !l.resize(len(body)) {
		return nil, overloaded
	}
	rejections, refused := r.accept(ctx, l, func(export *otlp.Export) error {
		taken := body
		body = nil // The prompts in it need not wait for the commit.
		return export.DecodeProto(signal, taken)
	})
	return protobuf.response(signal, rejections), refused
}

// lanes bounds the messages that are being read. One that takes long moves to the slow lane.
type lanes struct{ fast, slow *semaphore.Weighted }

// receive gives up on a slow client. Its read ends when the handler returns.
func (l lanes) receive(stream grpc.ServerStream) ([]byte, *refusal) {
	ctx, cancel := context.WithTimeout(stream.Context(), grpcReadTimeout)
	defer cancel()
	lane := l.fast
	if lane.Acquire(ctx, 1) != nil {
		return nil, overloaded
	}
	defer func() { lane.Release(1) }()
	var body []byte
	read := make(chan error, 1)
	go func() { read <- stream.RecvMsg(&body) }()
	for slow := time.After(grpcSlowAfter); ; {
		select {
		case <-slow:
			if l.slow.TryAcquire(1) {
				lane.Release(1)
				lane = l.slow
			}
		case err := <-read:
			if err != nil {
				failure := status.Convert(err)
				return nil, &refusal{grpc: failure.Code(), message: failure.Message()}
			}
			return body, nil
		case <-ctx.Done():
			return nil, tooSlow
		}
	}
}

// rawCodec passes messages as bytes.
type rawCodec struct{}

func (rawCodec) Name() string { return "proto" }

func (rawCodec) Marshal(message any) (mem.BufferSlice, error) {
	return mem.BufferSlice{mem.SliceBuffer(message.([]byte))}, nil
}

func (rawCodec) Unmarshal(data mem.BufferSlice, message any) error {
	*message.(*[]byte) = data.Materialize()
	return nil
}

type zstdCompressor struct{}

func (zstdCompressor) Name() string { return "zstd" }

func (zstdCompressor) Compress(w io.Writer) (io.WriteCloser, error) {
	return zstd.NewWriter(w, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(zstd.MinWindowSize))
}

func (zstdCompressor) Decompress(r io.Reader) (io.Reader, error) { return decompress("zstd", r) }
