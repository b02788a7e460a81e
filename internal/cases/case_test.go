package cases_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/retrylens/retrylens/internal/cases"
	"github.com/retrylens/retrylens/internal/run"
)

func toolCall(name, arguments string, failure run.Class, cause string) run.Call {
	return run.Call{
		Target: run.Target{Kind: run.ToolTarget, Name: name}, Arguments: arguments, Failure: failure,
		Attempts: []run.Attempt{{Failure: failure, Cause: cause}},
	}
}

func TestHandoffSaysDoneFailedUnknownAndNext(t *testing.T) {
	reserve := toolCall("reserve", "sku 7\nNext", "", "")
	reserve.Writes = true
	records := cases.Of(&run.Run{
		ID: "r1", Service: "shop", Outcome: run.HandedOff, Handoff: "Paying is stuck.\nAsk finance.",
		Calls: []run.Call{
			{Target: run.Target{Kind: run.ModelTarget, Name: "gpt-4o"}, Attempts: make([]run.Attempt, 1)},
			toolCall("get_order", "A-1", "", ""), reserve, toolCall("quote", "", run.Denied, "403"),
			toolCall("pay", "INV-1", run.UnknownWrite, "timeout"), toolCall("mail", "", run.UnknownWrite, "502"),
		},
		Skipped: []run.Skipped{{Target: run.Target{Name: "label"}, Reason: run.BreakerOpen}},
		Cases: []run.Case{{
			ID: "c1", Kind: run.UnknownWriteCase, Tool: "pay", Arguments: "INV-1", Call: 5, At: time.Unix(0, 0), Cause: "timeout",
			Step: run.BlindRetry, AtMost: 3, Reference: "INV-1", ReadBackTool: "find_payment", RepeatedIn: []string{"r2"},
		}, {ID: "c2", Tool: "mail", Call: 6}},
	})
	want := `Case c1, 1970-01-01T00:00:00Z
Run r1 of shop. It was handed off to a person.

Done
- reserve sku 7 Next (a write)
- get_order A-1

Failed
- quote: 403, after 1 attempt
- label: not sent, as its breaker was open

Unknown
- pay INV-1
- pay got no clear answer (timeout). It may have happened up to 3 times.
- The agent sent it again with neither the same idempotency key nor a read-back.
- It was sent again in run r2 of the same task.
- mail: see case c2

Next
- Look up INV-1 in the target. find_payment shows it.
- If it is there more than once, undo the copies.
- Send it again only if it is not there.

The agent's own handoff
> Paying is stuck.
> Ask finance.
`
	if diff := cmp.Diff(want, records[0].Handoff()); diff != "" {
		t.Error(diff)
	}
}

func TestWordsClaimNoMoreThanTheBounds(t *testing.T) {
	for _, c := range []struct {
		least, most int
		want        string
	}{
		{0, 1, "It may have happened."},
		{1, 1, "It happened once."},
		{0, 3, "It may have happened up to 3 times."},
		{1, 3, "It may have happened up to 3 times, and the target confirmed 1 of them."},
		{2, 2, "It happened 2 times."},
	} {
		record := cases.Record{Case: run.Case{Kind: run.UnknownWriteCase, AtLeast: c.least, AtMost: c.most}}
		if got := record.Summary(); !strings.HasSuffix(got, c.want) {
			t.Errorf("%d to %d: %s", c.least, c.most, got)
		}
		if resend := strings.Contains(record.Handoff(), "Send it again"); resend != (c.least == 0) {
			t.Errorf("%d to %d: advice to send it again is %v", c.least, c.most, resend)
		}
	}
}

func TestFailedCompensationIsFailedNotUnknown(t *testing.T) {
	release := toolCall("release", "", run.Rejected, "409")
	release.Compensates = "reserve"
	found := run.Case{Kind: run.FailedCompensationCase, Tool: "release", Call: 1, Cause: "409"}
	handoff := cases.Of(&run.Run{Calls: []run.Call{release}, Cases: []run.Case{found}})[0].Handoff()
	if !strings.Contains(handoff, "- release failed (409) and did not undo reserve, so that write still stands.\n\nUnknown\n- Nothing else.") {
		t.Error(handoff)
	}
}

func TestListsOfALongRunAreCutAndCounted(t *testing.T) {
	audited := &run.Run{}
	for i := range 100 {
		audited.Calls = append(audited.Calls, toolCall("get", "", "", ""), toolCall("pay", "", run.UnknownWrite, ""))
		audited.Cases = append(audited.Cases, run.Case{ID: fmt.Sprint(i), Call: len(audited.Calls)})
	}
	for _, record := range cases.Of(audited) {
		got := fmt.Sprint(record.Done[12:], record.AlsoUnknown[12:])
		if got != "[and 88 more] [and 87 more]" {
			t.Fatalf("case %s: %s", record.ID, got)
		}
	}
}
