package audit_test

import (
	"fmt"
	"testing"

	"github.com/retrylens/retrylens/internal/audit/audittest"
	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/run"
)

const (
	blockedWhy     = "The budget “Cap” is spent."
	blockedMessage = "retrylens_blocked: " + blockedWhy + " The request was not sent. See http://localhost:8080/runs/1"
	sdkError       = "Error code: 400 - {'error': {'code': 'retrylens_blocked', 'message': '" + blockedMessage + "'}}"
)

func refused(request span) {
	request.Fails(blockedMessage).With(evidence.BlockedBy, "cap", evidence.BlockedWhy, blockedWhy)
}

func hooked(root span, status, start, end int) span {
	return root.Chat(status, start, end).In("retrylens.hooks").With(evidence.Hook, evidence.HookRequest, evidence.Relayed, "true",
		"gen_ai.operation.name", "chat", "gen_ai.request.model", "gpt-4.1", evidence.PromptHash, "p", evidence.HookRequestHash, "r")
}

func TestRefusalsAreNoAttempts(t *testing.T) {
	for name, test := range map[string]struct {
		attempts, refusals int64
		passage            run.Passage
		build              func(root span)
	}{
		"the tap alone, and a wrapper that knocks": {2, 3, run.Traced, func(root span) {
			root.Tap(503, 0, 10)
			root.Tap(503, 510, 520)
			for at := 1500; at < 1530; at += 10 {
				refused(root.Tap(400, at, at+5))
			}
		}},
		"an SDK's last retry, with HTTP spans": {2, 1, run.Traced, func(root span) {
			turn := root.Model(0, 1600).Fails(sdkError)
			turn.Chat(503, 0, 10).Tap(503, 1, 9)
			turn.Chat(503, 510, 520).Tap(503, 511, 519)
			refused(turn.Chat(400, 1500, 1510).Tap(400, 1501, 1509))
		}},
		"the same, before the tap's records have come": {2, 1, "", func(root span) {
			turn := root.Model(0, 1600).Fails(sdkError)
			turn.Chat(503, 0, 10)
			turn.Chat(503, 510, 520)
			turn.Chat(400, 1500, 1510)
		}},
		"only model spans": {1, 2, "", func(root span) {
			root.Turn(0, 10).Prompt("a")
			root.Model(20, 30).Prompt("b").Fails(sdkError)
			root.Model(31, 40).Prompt("b").Fails(sdkError)
		}},
		"retries that only a log shows": {1, 1, "", func(root span) {
			root.Model(0, 600).Fails(sdkError).Log("openai._base_client", "Retrying request to /chat/completions in 0.5 seconds", 10)
		}},
		"a span whose error says nothing": {0, 1, run.Traced, func(root span) {
			refused(root.Model(0, 10).Fails("").Tap(400, 1, 9))
		}},
		"the hooks": {1, 2, run.Traced, func(root span) {
			hooked(root, 503, 0, 10)
			refused(hooked(root, 400, 500, 510))
			refused(hooked(root, 400, 511, 520))
		}},
		"the hooks above a tap": {0, 1, run.Traced, func(root span) {
			refused(hooked(root, 400, 0, 10).Fails(blockedMessage).Tap(400, 1, 9))
		}},
	} {
		t.Run(name, func(t *testing.T) {
			root := audittest.Root(2000).Fails(sdkError)
			test.build(root)
			r := root.Audit(nil)
			if r.ModelAttempts != test.attempts || len(r.Findings) > 0 || r.UsageMissingAttempts > 0 || !r.IsRun() || r.Passage != test.passage {
				t.Errorf("%d attempts, want %d; passage %q; findings %+v", r.ModelAttempts, test.attempts, r.Passage, r.Findings)
			}
			if len(r.Blocks) != 1 || r.Blocks[0].Requests != test.refusals || r.Blocks[0].Why != blockedWhy || !r.WasBlocked() {
				t.Errorf("blocks %+v, want %d refusals", r.Blocks, test.refusals)
			}
			for _, call := range r.Calls {
				if call.Last().Status == 400 || call.Failure == run.Permanent {
					t.Errorf("a refusal ended the call %+v", call)
				}
			}
		})
	}
}

func TestObservedRequestsAreAttemptsWithACost(t *testing.T) {
	root := audittest.Root(100)
	for i, by := range []string{"", "a", "a b"} {
		root.Turn(20*i, 20*i+10).Tap(200, 20*i+1, 20*i+9).Usage(1000, 100).With(evidence.ObservedBy, by, evidence.BlockedWhy, blockedWhy)
	}
	r := root.Audit(nil)
	got := fmt.Sprint(r.ModelAttempts, r.WasBlocked())
	for _, block := range r.Blocks {
		got += fmt.Sprint("; ", block.By, ": ", block.Words(), ", $", block.CostUSD)
	}
	if want := "3 false; a: Would have blocked 2 requests, $0.0056; b: Would have blocked 1 request, $0.0028"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
