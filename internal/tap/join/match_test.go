package join

import (
	"cmp"
	"slices"
	"testing"
	"time"

	"github.com/retrylens/retrylens/internal/evidence"
)

const (
	ms     = int64(time.Millisecond)
	longID = "chatcmpl-0123456789"
)

// sent is a request of a chain, with times in milliseconds. All settle at 1000 s.
func sent(chain byte, start, end int64, changes ...func(*request)) request {
	r := request{
		Home: evidence.TraceID{chain}, Chain: evidence.TraceID{chain}, Start: start * ms, End: end * ms,
		Settles: 1e6 * ms, Upstream: "up", Model: "gpt-4.1",
	}
	for _, change := range changes {
		change(&r)
	}
	return r
}

func failed(r *request)               { r.Failed = true }
func toTool(r *request)               { r.Model = "" }
func answer(id string) func(*request) { return func(r *request) { r.ResponseID = id } }
func usage(r *request)                { r.Input, r.Cached, r.Output = 100, 60, 7 }

// span is an attempt that is all of its run.
func span(run byte, start, end int64, a attempt) attempt {
	a.Run, a.RunStart, a.Start, a.End = evidence.TraceID{run}, start*ms, start*ms, end*ms
	if a.Model = cmp.Or(a.Model, "openai/gpt-4.1"); a.Model == "tool" {
		a.Model = ""
	}
	return a
}

func TestMatch(t *testing.T) {
	joinedToA := func(r *request) { r.Run, r.AttemptEnd = evidence.TraceID{'A'}, 900*ms }
	for _, test := range []struct {
		name     string
		requests []request
		attempts []attempt
		// early and settled name each request's run, before and after the wait for telemetry.
		early, settled string
	}{
		{"resends follow the response id",
			[]request{sent(1, 0, 100, failed), sent(1, 200, 300, failed), sent(2, 250, 350), sent(1, 800, 899, answer(longID))},
			[]attempt{span('A', 0, 900, attempt{ResponseID: longID})}, "AA-A", "AA-A"},
		{"the agent's clock is ahead",
			[]request{sent(1, 0, 100, failed), sent(1, 800, 899, answer(longID))},
			[]attempt{span('A', 30_000, 30_900, attempt{ResponseID: longID})}, "AA", "AA"},
		{"the agent's clock is behind",
			[]request{sent(1, 30_000, 30_100, failed), sent(1, 30_800, 30_899, answer(longID))},
			[]attempt{span('A', 0, 900, attempt{ResponseID: longID})}, "AA", "AA"},
		{"a resend that is recorded after its sibling joined",
			[]request{sent(1, 0, 100, failed), sent(1, 800, 899, answer(longID), joinedToA)}, nil, "AA", "AA"},
		{"an earlier run sent the same request",
			[]request{sent(1, 0, 99, failed), sent(1, 100, 199, failed), sent(1, 300, 899, answer(longID))},
			[]attempt{span('A', 0, 200, attempt{Failed: true}), span('B', 300, 900, attempt{ResponseID: longID})}, "--B", "AAB"},
		{"a short id repeats",
			[]request{sent(1, 0, 99, answer("chatcmpl-7")), sent(2, 9000, 9099, answer("chatcmpl-7"))},
			[]attempt{span('B', 9000, 9100, attempt{ResponseID: "chatcmpl-7"})}, "-B", "-B"},
		{"a cache gives one id twice",
			[]request{sent(1, 800, 899, answer(longID), joinedToA), sent(2, 2000, 2010, answer(longID))},
			[]attempt{span('A', 0, 900, attempt{ResponseID: longID})}, "A-", "A-"},
		{"no id, but the same tokens without the cache",
			[]request{sent(1, 10, 500, usage, answer(longID))},
			[]attempt{span('A', 0, 501, attempt{Input: 99, Output: 7}), span('B', 0, 2000, attempt{Input: 40, Output: 7})}, "-", "B"},
		{"another id, model or outcome",
			[]request{sent(1, 10, 500, answer(longID))},
			[]attempt{span('A', 0, 501, attempt{ResponseID: "other"}), span('B', 0, 501, attempt{Model: "o3"}), span('C', 0, 501, attempt{Failed: true})},
			"-", "-"},
		{"each of two failed calls takes the nearer",
			[]request{sent(1, 10, 500, failed), sent(2, 20, 540, failed)},
			[]attempt{span('A', 0, 501, attempt{Failed: true}), span('B', 0, 541, attempt{Failed: true})}, "--", "AB"},
		{"a tool's requests",
			[]request{sent(1, 10, 100, toTool), sent(2, 110, 200, toTool, failed), sent(2, 600, 700, toTool), sent(3, 5000, 5100, toTool)},
			[]attempt{span('A', 0, 702, attempt{Model: "tool"}), span('B', 4000, 9000, attempt{Model: "tool"})}, "----", "AAA-"},
		{"a cancelled call whose span says nothing",
			[]request{sent(1, 10, 705, failed)}, []attempt{span('A', 0, 702, attempt{Input: 9}), span('B', 0, 690, attempt{})}, "-", "B"},
		{"a failed span that names no model",
			[]request{sent(1, 10, 700, failed)}, []attempt{span('A', 0, 702, attempt{Model: "unknown", Failed: true})}, "-", "A"},
		{"a tool's first request settles before its last",
			[]request{sent(1, 10, 100, toTool), sent(2, 600, 700, toTool, func(r *request) { r.Settles++ })},
			[]attempt{span('A', 0, 702, attempt{Model: "tool"})}, "--", "AA"},
		{"a hedge's loser ends after its winner",
			[]request{sent(1, 10, 705, toTool, failed), sent(2, 300, 700, toTool)},
			[]attempt{span('A', 0, 702, attempt{Model: "tool"})}, "--", "AA"},
		{"a tool works on, and makes a result of a failure",
			[]request{sent(1, 10, 100, toTool, failed)}, []attempt{span('A', 0, 900, attempt{Model: "tool"})}, "-", "A"},
		{"a request that two runs' tools could have made",
			[]request{sent(1, 10, 100, toTool), sent(2, 600, 700, toTool)},
			[]attempt{span('A', 0, 702, attempt{Model: "tool"}), span('B', 5, 9000, attempt{Model: "tool"})}, "--", "-A"},
		{"tools that end together are told apart by their starts",
			[]request{sent(1, 1, 700, toTool), sent(2, 401, 703, toTool)},
			[]attempt{span('A', 0, 705, attempt{Model: "tool"}), span('B', 400, 704, attempt{Model: "tool"})}, "--", "AB"},
		{"another run fails at the moment of a resent request",
			[]request{sent(1, 10, 100, failed), sent(1, 800, 899)},
			[]attempt{span('A', 0, 900, attempt{}), span('B', 9, 100, attempt{Failed: true})}, "--", "AA"},
		{"another client's equal request took up the chain",
			[]request{sent(1, 10, 100, failed), sent(1, 401, 500, answer(longID+"b")), sent(2, 800, 899, answer(longID))},
			[]attempt{span('A', 0, 900, attempt{ResponseID: longID}), span('B', 400, 501, attempt{ResponseID: longID + "b"})}, "-BA", "ABA"},
		{"the attempt is at the request's home",
			[]request{sent('A', 10, 500, answer(longID))}, []attempt{span('A', 0, 501, attempt{ResponseID: longID})}, "-", "-"},
	} {
		slices.SortFunc(test.attempts, func(a, b attempt) int { return cmp.Compare(a.End, b.End) })
		for _, phase := range []struct {
			now  int64
			want string
		}{{0, test.early}, {1e6 * ms, test.settled}} {
			match(test.requests, test.attempts, phase.now)
			var got []byte
			for _, r := range test.requests {
				got = append(got, cmp.Or(r.Run[0], '-'))
			}
			if string(got) != phase.want {
				t.Errorf("%s, at %d: got %s, want %s", test.name, phase.now, got, phase.want)
			}
			if again := match(test.requests, test.attempts, phase.now); len(again) > 0 {
				t.Errorf("%s: a second pass joined %v", test.name, again)
			}
		}
	}
}
