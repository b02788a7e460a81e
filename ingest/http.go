package ingest

import (
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
	"google.golang.org/grpc/codes"

	"github.com/retrylens/retrylens/internal/otlp"
)

var httpPaths = map[string]otlp.Signal{"/v1/traces": otlp.Traces, "/v1/logs": otlp.Logs, "/v1/metrics": otlp.Metrics}

var encodings = map[string]*encoding{
	protobuf.contentType: protobuf, "application/protobuf": protobuf, jsonEncoding.contentType: jsonEncoding,
}

// ServeHTTP serves OTLP/HTTP.
func (r *Receiver) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	contentType, _, _ := mime.ParseMediaType(request.Header.Get("Content-Type"))
	sent := encodings[contentType]
	body, refused := r.export(w, request, sent)
	r.counters.answered(refused)
	if sent == nil {
		sent = jsonEncoding
	}
	w.Header().Set("Content-Type", sent.contentType)
	if refused != nil {
		switch refused.http {
		case http.StatusServiceUnavailable:
			w.Header().Set("Retry-After", "1")
		case http.StatusUnauthorized:
			w.Header().Set("WWW-Authenticate", "Bearer")
		case http.StatusMethodNotAllowed:
			w.Header().Set("Allow", http.MethodPost)
		}
		w.WriteHeader(refused.http)
		body = sent.status(refused)
	}
	_, _ = w.Write(body) // A client that left will send the export again.
}

func (r *Receiver) export(w http.ResponseWriter, request *http.Request, sent *encoding) ([]byte, *refusal) {
	signal, known := httpPaths[request.URL.Path]
	switch {
	case !r.authorized(request.Header.Get("Authorization")):
		return nil, unauthorized
	case !known:
		return nil, &refusal{http.StatusNotFound, codes.NotFound, "this is the OTLP port: POST to /v1/traces or /v1/logs"}
	case request.Method != http.MethodPost:
		return nil, &refusal{http.StatusMethodNotAllowed, codes.Unimplemented, "exports are sent with POST"}
	case sent == nil:
		return nil, &refusal{http.StatusUnsupportedMediaType, codes.InvalidArgument,
			"Content-Type must be application/x-protobuf or application/json"}
	case request.ContentLength > maxRequest:
		return nil, tooLarge
	}
	l := &lease{memory: r.memory}
	defer l.resize(0)
	body, refused := readBody(w, request, l)
	if refused != nil {
		return nil, refused
	}
	rejections, refused := r.accept(request.Context(), l, func(export *otlp.Export) error {
		taken := body
		body = nil // The prompts in it need not wait for the commit.
		if len(taken) == 0 {
			return nil
		}
		return sent.decode(export, signal, taken)
	})
	return sent.response(signal, rejections), refused
}

var errUnknownCompression = errors.New("Content-Encoding must be gzip, zstd or deflate")

func decompress(name string, compressed io.Reader) (io.ReadCloser, error) {
	switch strings.ToLower(name) {
	case "", "identity", "none":
		return io.NopCloser(compressed), nil
	case "gzip":
		return gzip.NewReader(compressed)
	case "deflate":
		return zlib.NewReader(compressed)
	case "zstd":
		// With one worker the decoder starts no goroutine.
		decoder, err := zstd.NewReader(compressed, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxRequest))
		if err != nil {
			return nil, err
		}
		return decoder.IOReadCloser(), nil
	}
	return nil, errUnknownCompression
}

// readBody charges the lease as bytes really arrive, so that a slow client holds little.
func readBody(w http.ResponseWriter, request *http.Request, l *lease) ([]byte, *refusal) {
	reader, err := decompress(request.Header.Get("Content-Encoding"), http.MaxBytesReader(w, upload{request.Body}, maxRequest))
	if err != nil {
		return nil, unreadableBody(err)
	}
	defer reader.Close()
	const firstRead, growth = 32 << 10, 8
	var body []byte
	for {
		if len(body) == cap(body) {
			size := min(max(firstRead, growth*len(body)), maxRequest+1)
			// The stated length is only a hint, as the body may be compressed. One more byte finds the end.
			if stated := int(request.ContentLength); stated >= len(body) && stated > 0 {
				size = min(size, stated+1)
			}
			if !l.resize(size) {
				return nil, overloaded
			}
			body = append(make([]byte, 0, size), body...)
		}
		n, err := reader.Read(body[len(body):cap(body)])
		switch body = body[:len(body)+n]; {
		case len(body) > maxRequest:
			return nil, tooLarge
		case errors.Is(err, io.EOF):
			return body, nil
		case err != nil:
			return nil, unreadableBody(err)
		}
	}
}

var errBrokeOff = errors.New("the upload broke off")

// upload tells a connection that failed or timed out from a body that is malformed.
type upload struct{ io.ReadCloser }

func (u upload) Read(into []byte) (int, error) {
	n, err := u.ReadCloser.Read(into)
	if err != nil && !errors.Is(err, io.EOF) {
		err = errBrokeOff
	}
	return n, err
}

func unreadableBody(err error) *refusal {
	if errors.Is(err, errBrokeOff) {
		return tooSlow
	}
	if _, over := errors.AsType[*http.MaxBytesError](err); over ||
		errors.Is(err, zstd.ErrWindowSizeExceeded) || errors.Is(err, zstd.ErrDecoderSizeExceeded) {
		return tooLarge
	}
	if errors.Is(err, errUnknownCompression) {
		return &refusal{http.StatusUnsupportedMediaType, codes.InvalidArgument, err.Error()}
	}
	return badRequest(fmt.Errorf("cannot read the body: %w", err))
}
