package rule

import "github.com/retrylens/retrylens/internal/run"

// eachErrorTold makes a check of a function that describes a fault in an error that the model was
// given, or returns "". It finds at most one for each tool.
func eachErrorTold(fault func(tool, text string) string) func(*run.Run) []run.Finding {
	return func(audited *run.Run) (findings []run.Finding) {
		var reported map[run.Target]bool
		judge := func(target run.Target, call int, reply *run.Reply, spanIDs []string) {
			if reply == nil || !reply.ToModel || reported[target] {
				return
			}
			if message := fault(target.Name, reply.Text); message != "" {
				if reported == nil {
					reported = map[run.Target]bool{}
				}
				reported[target] = true
				findings = append(findings, run.Finding{Target: target, Call: call, Message: message, SpanIDs: spanIDs})
			}
		}
		for i := range audited.Calls {
			for j := range audited.Calls[i].Attempts {
				if attempt := &audited.Calls[i].Attempts[j]; attempt.Failure != "" {
					judge(attempt.Target, i+1, attempt.Reply, attempt.SpanIDs)
				}
			}
		}
		for _, skipped := range audited.Skipped {
			judge(skipped.Target, 0, skipped.Told, skipped.SpanIDs)
		}
		return findings
	}
}
