package channel

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/tidwall/gjson"

	"github.com/retrylens/retrylens/internal/alert"
	"github.com/retrylens/retrylens/internal/scope"
)

const (
	secret = "whsec_cmV0cnlsZW5zIHRlc3Qga2V5IG9mIDMyIGJ5dGVzISE="
	// hostile is a service's name that tries to mention, format and add a header.
	hostile = "<!channel> @here *bold* <http://evil.test|click>\r\nBcc: eve@example.com =?utf-8?q?=0D=0A?= é"
)

func message(resolved time.Time) *alert.Message {
	return &alert.Message{ID: "msg_1", Created: time.Now(), Notice: alert.NewNotice([]alert.Alert{{
		ID: "al_1", Name: "Retries", Event: alert.BudgetExceeded, Scope: scope.Scope{Service: hostile}, URL: "/runs/abc",
		Summary: hostile + " reached 26 retries.", Cause: hostile, Raised: time.Now().Add(-time.Minute), Resolved: resolved,
	}}, "http://retrylens.test")}
}

func parsed(t *testing.T, kind alert.ChannelType, access alert.Access) alert.Channel {
	t.Helper()
	to, err := Parser(nil)(alert.ChannelDraft{Type: kind, Access: access})
	if err != nil {
		t.Fatal(err)
	}
	return to
}

// received sends a message, and returns what the receiver got.
func received(t *testing.T, kind alert.ChannelType, secret string) (http.Header, []byte) {
	t.Helper()
	headers, bodies := make(chan http.Header, 1), make(chan []byte, 1)
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		headers <- r.Header
		bodies <- body
	}))
	defer receiver.Close()
	if got := NewSender().Send(t.Context(), parsed(t, kind, alert.Access{URL: receiver.URL, Secret: secret}), message(time.Time{})); got.State != alert.Delivered {
		t.Fatalf("%+v", got)
	}
	return <-headers, <-bodies
}

func TestAWebhookVerifies(t *testing.T) {
	header, body := received(t, alert.Webhook, secret)
	verifier, _ := standardwebhooks.NewWebhook(secret)
	if err := verifier.Verify(body, header); err != nil || header.Get("webhook-id") != "msg_1" {
		t.Errorf("%v, id %q", err, header.Get("webhook-id"))
	}
	if got := gjson.GetBytes(body, "[type,data.count,data.alerts.0.url]").Raw; got != `["alert.firing",1,"http://retrylens.test/runs/abc"]` {
		t.Error(got)
	}
}

func TestSlackGetsUsersTextOnlyAsPlainText(t *testing.T) {
	_, body := received(t, alert.Slack, "")
	if got := gjson.GetBytes(body, "[mrkdwn,blocks.#.text.type,blocks.2.elements.#.text]"); got.Get("0").Bool() ||
		got.Get("1").Raw != `["plain_text","plain_text"]` || got.Get("2.0").Str != "<http://retrylens.test/runs/abc|Open in retrylens>" {
		t.Error(got)
	}
	for _, path := range []string{"text", "blocks.0.text.text", "blocks.1.text.text"} {
		if text := gjson.GetBytes(body, path).Str; strings.ContainsAny(text, "<>\r\n") || !strings.Contains(text, "&lt;!channel&gt;") {
			t.Errorf("%s is %q", path, text)
		}
	}
}

func TestTheLargestMessageStaysWithinSlacksLimits(t *testing.T) {
	alerts := slices.Repeat([]alert.Alert{{Name: "Retries", URL: "/runs/abc", Summary: "Long.", Cause: strings.Repeat("&é", 3000)}}, 500)
	notice := alert.NewNotice(alerts, "http://retrylens.test")
	blocks := gjson.GetBytes(must(json.Marshal(slackBody(&notice))), "blocks").Array()
	if len(blocks) > 50 || !strings.Contains(blocks[len(blocks)-1].Raw, "480 more") {
		t.Errorf("%d blocks, and the last is %s", len(blocks), blocks[len(blocks)-1])
	}
	for _, block := range blocks {
		if length := len([]rune(block.Get("text.text").Str)); block.Get("type").Str == "section" && (length == 0 || length > 3000) {
			t.Errorf("a section has %d characters", length)
		}
	}
}

func TestAnswersAreSortedAndNothingIsSentTwice(t *testing.T) {
	var requests atomic.Int64
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		status, _ := strconv.Atoi(r.URL.Query().Get("status"))
		if status == 0 {
			panic(http.ErrAbortHandler)
		}
		w.Header().Set("Location", "/?status=200")
		w.Header().Set("Retry-After", "7")
		w.WriteHeader(status)
	}))
	defer receiver.Close()
	sender := NewSender()
	for want, statuses := range map[alert.State][]int{
		alert.Delivered: {200, 204}, alert.Pending: {0, 408, 429, 500, 503}, alert.Failed: {302, 307, 400, 401, 404, 410},
	} {
		for _, status := range statuses {
			to := parsed(t, alert.Webhook, alert.Access{URL: receiver.URL + "/token-in-path?status=" + strconv.Itoa(status), Secret: secret})
			got := sender.Send(t.Context(), to, message(time.Time{}))
			waits := want == alert.Pending && status != 0
			if got.State != want || requests.Swap(0) != 1 || (got.RetryAfter == 7*time.Second) != waits || strings.Contains(got.Result, "token") {
				t.Errorf("%d: %+v", status, got)
			}
		}
	}
}

// The resolver and the dialer are both fakes, so nothing leaves the test.
func TestLinkLocalAddressesAreNeverDialled(t *testing.T) {
	for resolved, want := range map[string]string{
		"169.254.7.7": "", "::ffff:169.254.7.7": "", "fe80::7%eth0": "", "fe80::7 169.254.7.7": "",
		"169.254.7.7 10.0.0.7": "10.0.0.7:99", "127.0.0.1": "127.0.0.1:99", "fd12::7": "[fd12::7]:99",
	} {
		for _, to := range []alert.Channel{
			parsed(t, alert.Webhook, alert.Access{URL: "http://receiver.test:99", Secret: secret}),
			parsed(t, alert.Slack, alert.Access{URL: "https://receiver.test:99"}),
			parsed(t, alert.Alertmanager, alert.Access{URL: "http://receiver.test:99"}),
			parsed(t, alert.Email, alert.Access{URL: "smtp://receiver.test:99", From: "a@example.com", To: "b@example.com"}),
		} {
			sender, dialled := NewSender(), ""
			sender.resolve = func(context.Context, string, string) (addresses []netip.Addr, _ error) {
				for address := range strings.FieldsSeq(resolved) {
					addresses = append(addresses, netip.MustParseAddr(address))
				}
				return addresses, nil
			}
			sender.connect = func(_ context.Context, _, address string) (net.Conn, error) {
				dialled += address
				return nil, errors.New("the fake dialer connects nowhere")
			}
			got := sender.Send(t.Context(), to, message(time.Time{}))
			if refused := got.State == alert.Failed && strings.Contains(got.Result, "link-local"); dialled != want || refused != (want == "") {
				t.Errorf("%s at %s: dialled %q, %+v", to.Type, resolved, dialled, got)
			}
		}
	}
}
