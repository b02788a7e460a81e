package ingest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/mem"

	"github.com/retrylens/retrylens/internal/otlp"
)

var (
	errBrokeOff           = errors.New("the upload broke off")
	errTooLarge           = errors.New("the upload is too large")
	errUnknownCompression = errors.New("Content-Encoding or grpc-encoding must be gzip, zstd or deflate")
)

// upload is an export as it arrives, over either transport.
type upload struct {
	body        io.Reader
	compression string
	// length is what the client states, before decompression, or -1.
	length  int64
	arrived int
}

// receive reads an export, stores it, and returns the response.
func (r *Receiver) receive(ctx context.Context, signal otlp.Signal, format *encoding, sent upload) ([]byte, *refusal) {
	l := &lease{memory: r.memory}
	defer l.resize(0)
	body, refused := sent.readAll(l)
	if refused != nil {
		return nil, refused
	}
	rejections, refused := r.accept(ctx, l, func(export *otlp.Export) error {
		taken := body
		body = nil // The prompts in it need not wait for the commit.
		defer recycle(taken)
		if len(taken) == 0 {
			return nil
		}
		return format.decode(export, signal, taken)
	})
	return format.response(signal, rejections), refused
}

// bodies spares the garbage collector the usual exports, which would be half of all that ingest allocates. No record points into one.
var bodies = mem.NewTieredBufferPool(32<<10, 64<<10, 128<<10, 256<<10, 384<<10, 512<<10, largestRecycled)

const largestRecycled = 1 << 20

func bodyOf(size int) []byte {
	if size > largestRecycled {
		return make([]byte, 0, size)
	}
	return (*bodies.Get(size))[:0]
}

func recycle(body []byte) {
	if cap(body) <= largestRecycled {
		bodies.Put(&body)
	}
}

// Read tells a connection that failed or timed out from a body that is malformed.
func (u *upload) Read(into []byte) (int, error) {
	n, err := u.body.Read(into)
	if u.arrived += n; u.arrived > maxRequest {
		return n, errTooLarge
	}
	if err != nil && !errors.Is(err, io.EOF) {
		err = errBrokeOff
	}
	return n, err
}

// readAll charges the lease as bytes really arrive, so that a slow client holds little.
func (u *upload) readAll(l *lease) ([]byte, *refusal) {
	if u.length > maxRequest {
		return nil, tooLarge
	}
	reader, err := decompress(u.compression, u)
	if err != nil {
		return nil, unreadable(err)
	}
	defer reader.Close()
	const firstRead, growth = 32 << 10, 8
	var body []byte
	for {
		if len(body) == cap(body) {
			size := min(max(firstRead, growth*len(body)), maxRequest+1)
			// The stated length is only a hint, as the body may be compressed. One more byte finds the end.
			if stated := int(u.length); stated >= len(body) && stated > 0 {
				size = min(size, stated+1)
			}
			if !l.resize(size) {
				return nil, overloaded
			}
			outgrown := body
			body = append(bodyOf(size), body...)
			recycle(outgrown)
		}
		n, err := reader.Read(body[len(body):cap(body)])
		switch body = body[:len(body)+n]; {
		case len(body) > maxRequest:
			return nil, tooLarge
		case errors.Is(err, io.EOF):
			return body, nil
		case err != nil:
			return nil, unreadable(err)
		}
	}
}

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

func unreadable(err error) *refusal {
	switch {
	case errors.Is(err, errBrokeOff):
		return tooSlow
	case errors.Is(err, errTooLarge), errors.Is(err, zstd.ErrWindowSizeExceeded), errors.Is(err, zstd.ErrDecoderSizeExceeded):
		return tooLarge
	case errors.Is(err, errUnknownCompression):
		return &refusal{http.StatusUnsupportedMediaType, codes.Unimplemented, err.Error()}
	}
	return badRequest(fmt.Errorf("cannot read the body: %w", err))
}
