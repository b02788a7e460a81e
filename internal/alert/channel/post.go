package channel

import (
	"bytes"
	"context"
	"encoding/json"
	"maps"
	"net/http"
)

var webSchemes = []string{"http", "https"}

func (s *Sender) post(ctx context.Context, address string, header http.Header, value any) (Outcome, error) {
	body, err := json.Marshal(value)
	if err != nil {
		return Outcome{}, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
	if err != nil {
		return Outcome{}, err
	}
	maps.Copy(request.Header, header)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "retrylens")
	answer, err := s.client.Do(request)
	if err != nil {
		return Outcome{}, err
	}
	defer answer.Body.Close()
	return outcomeOfAnswer(answer), nil
}
