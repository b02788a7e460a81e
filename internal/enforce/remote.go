package enforce

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/retrylens/retrylens/internal/access"
)

// Path is where a server answers questions, on its OTLP/HTTP port.
const Path = "/v1/enforcement"

const mostQuestionBytes, mostStateBytes = 8 << 20, 64 << 20

// Remote is the Source of a gate outside the server.
type Remote struct {
	// URL is that of the OTLP/HTTP port, and Token the ingest token.
	URL, Token string
}

// Ask posts the question.
func (r Remote) Ask(ctx context.Context, q Question) (state State, err error) {
	body, _ := json.Marshal(q) // It holds only texts and a number.
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, strings.TrimRight(r.URL, "/")+Path, bytes.NewReader(body))
	if err != nil {
		return state, err
	}
	request.Header.Set("Content-Type", "application/json")
	if r.Token != "" {
		request.Header.Set("Authorization", "Bearer "+r.Token)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return state, err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return state, fmt.Errorf("%s answered %s", Path, response.Status)
	}
	err = json.NewDecoder(io.LimitReader(response.Body, mostStateBytes)).Decode(&state)
	return state, err
}

// Handler answers a Remote from a source. An empty token admits all.
func Handler(source Source, token string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if token != "" && !access.Matches(access.Bearer(r.Header.Get("Authorization")), token) {
			w.Header().Set("WWW-Authenticate", "Bearer")
			http.Error(w, "send the ingest token as Authorization: Bearer", http.StatusUnauthorized)
			return
		}
		var q Question
		if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, mostQuestionBytes)).Decode(&q); err != nil || len(q.Runs)+len(q.Tasks) > MostAsked {
			http.Error(w, fmt.Sprintf("send a JSON object that names at most %d runs and tasks", MostAsked), http.StatusBadRequest)
			return
		}
		state, err := source.Ask(r.Context(), q)
		if err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(state) // A gate that left asks again.
	})
}
