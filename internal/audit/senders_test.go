package audit_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/retrylens/retrylens/internal/audit/audittest"
	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/run"
)

func TestModelWorkInAnUnknownFormIsUnread(t *testing.T) {
	root := audittest.Root(100)
	root.Child("ask", 10, 20, "acme.tokens.prompt", "500", "acme.tokens.max_output", "9").In("acme")
	audited := root.Audit(nil)
	if !audited.IsRun() || !slices.Equal(audited.Visibility.Unread, []string{"acme"}) || !audited.CostBound().MayBeMore || len(audited.Visibility.Blind) != 1 {
		t.Errorf("%s", encoded(audited))
	}
	root.Turn(11, 19)
	if unread := root.Audit(nil).Visibility.Unread; unread != nil {
		t.Errorf("a wrapper of a model span makes %v unread", unread)
	}
}

func TestAnAgentsUsageCountsOnlyWithoutModelSpans(t *testing.T) {
	root := audittest.Root(100).With("gen_ai.request.model", "gpt-4.1").Usage(5000, 500)
	if audited := root.Audit(nil); audited.InputTokens != 5000 || audited.ModelCalls != 1 || len(audited.Visibility.Blind) != 1 {
		t.Errorf("%s", encoded(audited))
	}
	root.Turn(10, 20)
	if audited := root.Audit(nil); audited.InputTokens != 1000 {
		t.Errorf("%d input tokens", audited.InputTokens)
	}
}

func TestAFailedRequestTakesItsModelsName(t *testing.T) {
	root := audittest.Root(1000)
	root.Child("response", 10, 20, "openinference.span.kind", "LLM").Fails("503")
	root.Turn(30, 40)
	root.HTTP("POST", "https://bedrock-runtime.us-east-1.amazonaws.com/model/amazon.nova-pro-v1%3A0/converse", 400, 500, 510)
	var targets []string
	for _, call := range root.Audit(nil).Calls {
		targets = append(targets, fmt.Sprint(call.Target.Provider, " ", call.Target.Name, " ", len(call.Attempts)))
	}
	if len(targets) != 2 || targets[0] != "openai gpt-4.1 2" || targets[1] != "aws.bedrock amazon.nova-pro-v1:0 1" {
		t.Errorf("%q", targets)
	}
}

func TestOnlyUnseenCacheCountsMakeACostAnUpperBound(t *testing.T) {
	root := audittest.Root(100)
	root.Model(10, 20).Usage(5000, 10).In("silent")
	root.Model(30, 40).Usage(500, 10).In("silent")
	root.Model(50, 60).Usage(5000, 10).In("tells of hits")
	root.Model(70, 80).Usage(5000, 10).In("tells of hits").With("gen_ai.usage.cache_read.input_tokens", "4096")
	var atMost []bool
	for _, call := range root.Audit(nil).Calls {
		atMost = append(atMost, call.Last().CostAtMost())
	}
	if !slices.Equal(atMost, []bool{true, false, false, false}) {
		t.Errorf("%v", atMost)
	}
}

func TestUsageThatTheSDKDroppedIsNoticed(t *testing.T) {
	root := audittest.Root(100)
	span := root.Model(10, 20).With(evidence.DroppedAttributes, "14")
	if !root.Audit(nil).Visibility.UsageDropped {
		t.Error("it went unnoticed")
	}
	if span.Usage(10, 1); root.Audit(nil).Visibility.UsageDropped {
		t.Error("usage that is there counts as dropped")
	}
}

func TestTracesThatShareAnID(t *testing.T) {
	const long = "chatcmpl-0123456789abcdefghij"
	for _, c := range []struct {
		name string
		// add makes a span in each of two traces.
		add      func(a, b audittest.Span)
		attempts int64
	}{
		{"a short id comes up again by chance", func(a, b audittest.Span) {
			a.Turn(10, 90).With("gen_ai.response.id", "chatcmpl-7")
			b.Turn(20, 80).With("gen_ai.response.id", "chatcmpl-7")
			b.Turn(200, 280).With("gen_ai.response.id", "chatcmpl-7").Usage(7, 7)
		}, 3},
		{"a mock gives one id to different answers", func(a, b audittest.Span) {
			a.Turn(10, 90).With("gen_ai.response.id", long)
			b.Model(200, 280).Usage(1000, 7).With("gen_ai.response.id", long)
		}, 2},
		{"the trace that saw the retries keeps the call", func(a, b audittest.Span) {
			a.Turn(10, 90).With("gen_ai.response.id", long)
			a.Tool("get", "{}", 91, 95)
			sdk := b.Turn(11, 89).In("sdk").With("gen_ai.response.id", long)
			sdk.Chat(503, 12, 20)
			sdk.Chat(200, 30, 88)
		}, 2},
		{"a failure has no id", func(a, b audittest.Span) {
			a.Model(10, 90).Fails("400")
			b.Model(11, 89).In("sdk").Fails("400")
		}, 1},
		{"two clients fail at once", func(a, b audittest.Span) {
			a.Model(10, 90).Fails("400")
			b.Model(11, 89).Fails("400")
		}, 2},
	} {
		a, b := audittest.Root(1000), audittest.Root(1000)
		b.Trace = evidence.TraceID{2}
		c.add(a, b)
		var totals run.Totals
		for _, audited := range auditAll(append(a.Records(), b.Records()...)) {
			totals.Add(&audited.Totals)
		}
		if totals.ModelAttempts != c.attempts {
			t.Errorf("%s: %d model attempts, want %d", c.name, totals.ModelAttempts, c.attempts)
		}
	}
}

func TestTwinSpansOfOneLiteLLMCallCountOnce(t *testing.T) {
	for _, ids := range [][2]string{{"chatcmpl-1", "chatcmpl-1"}, {"chatcmpl-1", "chatcmpl-2"}, {"", ""}} {
		root := audittest.Root(100)
		for _, id := range ids {
			span := root.Turn(10, 50).In("litellm").With("litellm.call_id", "c1", "gen_ai.response.id", id)
			span.Child("raw_gen_ai_request", 10, 50, "llm.openai.id", id).In("litellm")
		}
		if audited := root.Audit(nil); audited.ModelAttempts != 1 || audited.InputTokens != 1000 {
			t.Errorf("%q: %d attempts with %d input tokens", ids, audited.ModelAttempts, audited.InputTokens)
		}
	}
}

func TestABackgroundResponseHasTheUsageOfItsFetch(t *testing.T) {
	root := audittest.Root(1000)
	call := func(kind string, start int) audittest.Span {
		return root.Model(start, start+50).In("litellm").With("llm.request.type", kind, "gen_ai.response.id", "resp_1")
	}
	call("aresponses", 10)
	call("aget_responses", 200)
	call("aget_responses", 400).Usage(1000, 100)
	call("aget_responses", 600).Usage(1000, 100)
	if audited := root.Audit(nil); audited.ModelAttempts != 1 || audited.InputTokens != 1000 || audited.UsageMissingAttempts != 0 {
		t.Errorf("%s", encoded(audited.Totals))
	}
}
