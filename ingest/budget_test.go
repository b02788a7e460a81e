package ingest

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestAFullMemoryBudgetGivesARetryableAnswer(t *testing.T) {
	r := NewReceiver(nil, "")
	export := func() *httptest.ResponseRecorder {
		request := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/v1/traces", strings.NewReader("{}"))
		request.Header.Set("Content-Type", "application/json")
		answer := httptest.NewRecorder()
		r.ServeHTTP(answer, request)
		return answer
	}
	other := &lease{memory: r.memory}
	if !other.resize(2 * memoryBudget) {
		t.Fatal("a request that is alone must fit")
	}
	if answer := export(); answer.Code != http.StatusServiceUnavailable || answer.Header().Get("Retry-After") == "" {
		t.Errorf("with no room: %d %v", answer.Code, answer.Header())
	}
	other.resize(0)
	if answer := export(); answer.Code != http.StatusOK || !other.resize(memoryBudget) {
		t.Errorf("with room: %d, or the request kept its share", answer.Code)
	}
}
