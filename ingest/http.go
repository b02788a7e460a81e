package ingest

import (
	"mime"
	"net/http"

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
	body, refused := r.exportHTTP(request, sent)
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

func (r *Receiver) exportHTTP(request *http.Request, sent *encoding) ([]byte, *refusal) {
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
	}
	return r.receive(request.Context(), signal, sent,
		upload{body: request.Body, compression: request.Header.Get("Content-Encoding"), length: request.ContentLength})
}
