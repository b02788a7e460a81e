package ingest

import (
	"encoding/binary"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"google.golang.org/grpc/codes"

	"github.com/retrylens/retrylens/internal/otlp"
)

const (
	grpcContentType = "application/grpc"
	// grpcPrefix is what precedes a message: a byte that says if it is compressed, and its length.
	grpcPrefix = 5
)

var grpcMethods = map[string]otlp.Signal{
	"/opentelemetry.proto.collector.trace.v1.TraceService/Export":     otlp.Traces,
	"/opentelemetry.proto.collector.logs.v1.LogsService/Export":       otlp.Logs,
	"/opentelemetry.proto.collector.metrics.v1.MetricsService/Export": otlp.Metrics,
}

// ServeGRPC serves OTLP/gRPC on an HTTP/2 server. grpc-go's server is not used, as it buffers a
// message whole and unseen: either stalled calls would hold others up, or memory would have no bound.
func (r *Receiver) ServeGRPC(w http.ResponseWriter, request *http.Request) {
	if request.ProtoMajor != 2 || !strings.HasPrefix(request.Header.Get("Content-Type"), grpcContentType) {
		http.Error(w, "this is the OTLP/gRPC port; OTLP over HTTP has another, by default 4318", http.StatusUnsupportedMediaType)
		return
	}
	response, refused := r.exportGRPC(request)
	r.counters.answered(refused)
	header := w.Header()
	header.Set("Content-Type", grpcContentType)
	header.Set("Grpc-Accept-Encoding", "gzip,zstd,deflate")
	header["Content-Length"] = nil // Or net/http adds one, which gRPC has no use for.
	if refused != nil {
		// With no body, these end the stream. Java's exporter retries only on a status that comes so.
		header.Set("Grpc-Status", strconv.Itoa(int(refused.grpc)))
		header.Set("Grpc-Message", url.PathEscape(refused.message))
		return
	}
	header.Set(http.TrailerPrefix+"Grpc-Status", strconv.Itoa(int(codes.OK)))
	prefix := binary.BigEndian.AppendUint32([]byte{0}, uint32(len(response)))
	_, _ = w.Write(append(prefix, response...)) // A client that left will send the export again.
}

func (r *Receiver) exportGRPC(request *http.Request) ([]byte, *refusal) {
	signal, known := grpcMethods[request.URL.Path]
	switch {
	case !r.authorized(request.Header.Get("Authorization")):
		return nil, unauthorized
	case !known:
		return nil, &refusal{grpc: codes.Unimplemented, message: "only OTLP traces, logs and metrics are served here"}
	}
	var prefix [grpcPrefix]byte
	if _, err := io.ReadFull(request.Body, prefix[:]); err != nil {
		return nil, tooSlow
	}
	sent := upload{length: int64(binary.BigEndian.Uint32(prefix[1:]))}
	sent.body = &grpcMessage{io.LimitedReader{R: request.Body, N: sent.length}}
	if prefix[0] != 0 {
		sent.compression = request.Header.Get("Grpc-Encoding")
	}
	return r.receive(request.Context(), signal, protobuf, sent)
}

// grpcMessage fails if it ends early, since the start of an export can be a valid one.
type grpcMessage struct{ io.LimitedReader }

func (m *grpcMessage) Read(into []byte) (int, error) {
	n, err := m.LimitedReader.Read(into)
	if errors.Is(err, io.EOF) && m.N > 0 {
		err = io.ErrUnexpectedEOF
	}
	return n, err
}
