package enforce

import (
	"encoding/json"
	"net/http"

	"github.com/retrylens/retrylens/internal/audit/wire"
	"github.com/retrylens/retrylens/internal/evidence"
)

// Refusal is the answer to a blocked request. Its status is 400, the only one that every SDK takes as final.
type Refusal struct {
	Status int
	Header http.Header
	Body   []byte
}

type object = map[string]any

// Refusal is nil for a request that may be sent.
func (t *Ticket) Refusal() *Refusal {
	if !t.Blocked() {
		return nil
	}
	const code = evidence.BlockedCode
	message := code + ": " + t.why + " " + evidence.BlockedEnd
	if t.link != "" {
		message += " See " + t.link
	}
	header := http.Header{"Content-Type": {"application/json"}, "X-Should-Retry": {"false"}}
	var body object
	switch wire.Detect(http.MethodPost, t.request.Path).Maker() {
	case wire.Anthropic:
		body = object{"type": "error", "error": object{"type": "invalid_request_error", "code": code, "message": message}}
	case wire.Google:
		body = object{"error": object{
			"code": http.StatusBadRequest, "status": "FAILED_PRECONDITION", "message": message,
			"details": []object{{"@type": "type.googleapis.com/google.rpc.ErrorInfo", "reason": code, "domain": "retrylens"}},
		}}
	case wire.Bedrock:
		header.Set("X-Amzn-Errortype", "ServiceQuotaExceededException")
		body = object{"code": code, "message": message}
	default:
		body = object{"error": object{"type": "invalid_request_error", "code": code, "param": nil, "message": message}}
	}
	text, _ := json.Marshal(body) // It holds only texts and a number.
	return &Refusal{http.StatusBadRequest, header, text}
}
