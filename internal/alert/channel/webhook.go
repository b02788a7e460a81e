package channel

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"net/http"
	"strconv"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/retrylens/retrylens/internal/alert"
)

var webhookKind = Kind{
	Type: alert.Webhook, Label: "Signed webhook", courier: webhook{}, schemes: webSchemes, example: "https://example.com/hook",
	NewSecret: func() string {
		key := make([]byte, 32)
		_, _ = rand.Read(key) // it never fails
		return "whsec_" + base64.StdEncoding.EncodeToString(key)
	},
	check: func(c *alert.Channel) error {
		if _, err := standardwebhooks.NewWebhook(c.Access.Secret); err != nil && c.Access.Secret != "" {
			return alert.Invalidf("notify.secret", "it must be whsec_ and then base64; leave it out to have one made")
		}
		return nil
	},
}

type webhook struct{}

// deliver follows Standard Webhooks: the id and the body are the same in every try, and the
// timestamp and the signature are fresh.
func (webhook) deliver(ctx context.Context, over *Sender, to alert.Access, message *alert.Message) (Outcome, error) {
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
	return over.post(ctx, to.URL, header, json.RawMessage(body))
}
