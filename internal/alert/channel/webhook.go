package channel

import (
	"bytes"
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"strconv"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/retrylens/retrylens/internal/alert"
)

// sendWebhook follows Standard Webhooks: the id and the body are the same in every try, and the
// timestamp and the signature are fresh.
func (s *Sender) sendWebhook(ctx context.Context, to alert.Access, message *alert.Message) (Outcome, error) {
	body, err := json.Marshal(map[string]any{
		"type": "alert." + message.Notice.Status, "timestamp": message.Created.UTC(), "data": message.Notice,
	})
	if err != nil {
		return Outcome{}, err
	}
	signer, err := standardwebhooks.NewWebhook(to.Secret)
	if err != nil {
		return Outcome{}, err
	}
	now := time.Now()
	signature, err := signer.Sign(message.ID, now, body)
	if err != nil {
		return Outcome{}, err
	}
	header := http.Header{}
	header.Set(standardwebhooks.HeaderWebhookID, message.ID)
	header.Set(standardwebhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	header.Set(standardwebhooks.HeaderWebhookSignature, signature)
	return s.post(ctx, to.URL, header, json.RawMessage(body))
}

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
