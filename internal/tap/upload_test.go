package tap

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"github.com/retrylens/retrylens/internal/evidence"
)

// longQuestion names its model last, as the Python SDKs do.
func longQuestion(size int) string {
	return `{"messages":[{"role":"user","content":"` + strings.Repeat("a", size) + `"}],"model":"claude-haiku-4-5"}`
}

func TestStalledUploadsShareABoundAndHoldUpNobody(t *testing.T) {
	r := newRig(t, http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		size, _ := io.Copy(io.Discard, request.Body)
		_, _ = io.WriteString(w, `{"id":"`+strconv.FormatInt(size, 10)+`","model":"claude-haiku-4-5","usage":{"input_tokens":9,"output_tokens":1}}`)
	}))
	const size = 8 * ownHead
	r.proxy.heads.limit = 2 * size
	body := longQuestion(size / 2)

	var stalled []*io.PipeWriter
	for range 5 {
		reader, writer := io.Pipe()
		stalled = append(stalled, writer)
		go func() {
			if response, err := r.client.Post(r.url+"/up/v1/messages", "application/json", reader); err == nil {
				_ = response.Body.Close()
			}
		}()
		_, _ = io.WriteString(writer, body[:len(body)-1])
	}
	eventually(t, func() bool { return r.proxy.heads.taken.Load() == r.proxy.heads.limit })

	served := []string{"gen_ai.request.model", "claude-haiku-4-5", "gen_ai.usage.input_tokens", "9", "gen_ai.response.id", strconv.Itoa(len(body))}
	got := r.send(http.MethodPost, "/up/v1/messages", body)
	wantAttrs(t, got.record, append(served, evidence.PromptHash, "")...)
	for _, writer := range stalled {
		_, _ = io.WriteString(writer, "}")
		_ = writer.Close()
		wantAttrs(t, await(t, r.records), served...)
	}
	if taken := r.proxy.heads.taken.Load(); taken != 0 {
		t.Errorf("%d bytes are still held", taken)
	}
}

func TestARequestGivesItsRoomBackBeforeItsAnswer(t *testing.T) {
	arrived, answer := make(chan struct{}), make(chan struct{})
	r := newRig(t, http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		_, _ = io.Copy(io.Discard, request.Body)
		close(arrived)
		<-answer
	}))
	go r.sendUnrecorded(http.MethodPost, "/up/v1/messages", longQuestion(3*ownHead))
	await(t, arrived)
	eventually(t, func() bool { return r.proxy.heads.taken.Load() == 0 })
	close(answer)
	if record := await(t, r.records); record.Attrs.Get(evidence.PromptHash) == "" {
		t.Errorf("the prompt has no fingerprint: %v", record.Attrs)
	}
}

func TestAnthropicGetsItsVersionOnce(t *testing.T) {
	for _, test := range []struct{ upstream, asked, want string }{
		{"claude=https://api.anthropic.com", "/claude/v1/messages", "/v1/messages"},
		{"claude=https://api.anthropic.com", "/claude/messages", "/v1/messages"},
		{"claude=https://api.anthropic.com/v1/", "/claude/messages", "/v1/messages"},
		{"claude=https://api.anthropic.com/v1", "/claude/v1/messages/count_tokens?beta=true", "/v1/messages/count_tokens?beta=true"},
		{"anthropic=http://gateway.test", "/anthropic/files/a%2Fb", "/v1/files/a%2Fb"},
		{"anthropic=http://gateway.test/team", "/anthropic/messages", "/team/messages"},
		{"anthropic=https://api.anthropic.com", "/anthropic/api/hello", "/api/hello"},
		{"mail=http://mailer.test", "/mail/messages", "/messages"},
		{"shop=http://shop.test/v1", "/shop/v1/orders", "/v1/v1/orders"},
	} {
		upstream, err := parseUpstream(test.upstream)
		if err != nil {
			t.Fatal(err)
		}
		if got := upstream.target(httptest.NewRequest(http.MethodPost, test.asked, nil)).RequestURI(); got != test.want {
			t.Errorf("%s: %s goes to %s, want %s", test.upstream, test.asked, got, test.want)
		}
	}
}
