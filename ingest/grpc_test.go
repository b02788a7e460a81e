package ingest

import (
	"bytes"
	"encoding/binary"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/retrylens/retrylens/internal/otlp/otlptest"
)

// callGRPC states a message of some length, sends a body, and returns the status of a refusal.
func callGRPC(t *testing.T, r *Receiver, length int, body io.Reader) string {
	prefix := bytes.NewReader(binary.BigEndian.AppendUint32([]byte{0}, uint32(length)))
	request := httptest.NewRequestWithContext(t.Context(), http.MethodPost,
		"/opentelemetry.proto.collector.trace.v1.TraceService/Export", io.MultiReader(prefix, body))
	request.ProtoMajor = 2
	request.Header.Set("Content-Type", "application/grpc+proto")
	answer := httptest.NewRecorder()
	r.ServeGRPC(answer, request)
	return answer.Result().Header.Get("Grpc-Status")
}

const grpcUnavailable = "14"

func TestAGRPCMessageThatEndsEarlyIsToBeSentAgain(t *testing.T) {
	export := otlptest.Proto(otlptest.Runs(0, 1))
	if status := callGRPC(t, NewReceiver(nil, ""), 2*len(export), bytes.NewReader(export)); status != grpcUnavailable {
		t.Errorf("the first of two resources gave the status %q", status)
	}
}

func TestStalledGRPCCallsHoldOnlyWhatTheySentAndNoMoreThanTheBudget(t *testing.T) {
	r := NewReceiver(nil, "")
	// stall reports whether a call that states the largest size is still read after so many bytes.
	stall := func(sent int) bool {
		body, client := io.Pipe()
		t.Cleanup(func() { _ = client.Close() })
		go func() {
			callGRPC(t, r, maxRequest, body)
			_ = body.Close()
		}()
		_, err := client.Write(make([]byte, sent))
		return err == nil
	}
	for call := range 200 {
		if !stall(100) {
			t.Fatalf("call %d was refused", call)
		}
	}
	if status := callGRPC(t, r, 0, http.NoBody); status != "" {
		t.Errorf("beside stalled calls, an export gave the status %s", status)
	}
	const large = 15 << 20
	for held := 0; stall(large); {
		if held += large; held > memoryBudget {
			t.Fatalf("stalled calls hold %d bytes", held)
		}
	}
	if status := callGRPC(t, r, large, bytes.NewReader(make([]byte, large))); status != grpcUnavailable {
		t.Errorf("with no room, an export gave the status %q", status)
	}
}

func TestTheGRPCPortTellsAnHTTPExporterItsMistake(t *testing.T) {
	answer := httptest.NewRecorder()
	NewReceiver(nil, "").ServeGRPC(answer, httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/v1/traces", nil))
	if answer.Code != http.StatusUnsupportedMediaType || !bytes.Contains(answer.Body.Bytes(), []byte("4318")) {
		t.Errorf("%d %s", answer.Code, answer.Body)
	}
}
