package rule

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/retrylens/retrylens/internal/run"
)

var answerReasked = &Rule{
	ID:       "answer-reasked",
	Title:    "A billed answer was asked for again",
	Severity: run.Warning,
	Explanation: "The model answered and was paid, the agent refused the answer because it did not parse, failed validation " +
		"or was cut at the token limit, and the prompt went out again, as it was or with the complaint added. With no " +
		"refusal in sight it is inferred, from the third equal prompt in a row, and its cost is in no observed figure. " +
		"Requests that overlap, or are different users' or agents', do not count.",
	Fix: "Have the provider enforce the schema (structured outputs, or strict tools), state in the prompt what the schema " +
		"cannot, and stop after one or two re-asks.",
	check: func(audited *run.Run) []run.Finding {
		return slices.Concat(checkRefused(audited), checkRepeated(audited))
	},
}

var refusalWords = map[run.RefusalCause]string{
	run.Unparsed:  "did not parse",
	run.Invalid:   "failed validation",
	run.Truncated: "was cut at the token limit",
	run.Discarded: "was thrown away by your code",
}

// outputSettings names how a library has the provider enforce a schema, and its limit on output tokens, by language.
var outputSettings = map[run.Library]struct{ enforce, limit map[string]string }{
	run.PydanticAI: {
		enforce: map[string]string{"": "output_type=NativeOutput(..., strict=True), or ToolOutput(..., strict=True)"},
		limit:   map[string]string{"": "max_tokens in model_settings"},
	},
	run.Instructor: {
		enforce: map[string]string{"": "mode=instructor.Mode.JSON_SCHEMA"},
		limit:   map[string]string{"": "max_tokens in create()"},
	},
	run.LangChain: {
		enforce: map[string]string{
			"":       `with_structured_output(..., method="json_schema", strict=True), or ProviderStrategy in create_agent`,
			"nodejs": `withStructuredOutput(..., { method: "jsonSchema", strict: true })`,
		},
		limit: map[string]string{"": "max_tokens on the chat model", "nodejs": "maxTokens on the chat model"},
	},
	run.OpenAIAgents: {
		enforce: map[string]string{"": "an output_type with strict_json_schema left on, and a model that supports it", "nodejs": "a Zod schema as outputType"},
		limit:   map[string]string{"": "max_tokens in ModelSettings", "nodejs": "maxTokens in modelSettings"},
	},
	run.VercelAI: {
		enforce: map[string]string{"": "output: Output.object({ schema }), with the provider option strictJsonSchema left on"},
		limit:   map[string]string{"": "maxOutputTokens"},
	},
}

// A reask gathers the refusals of one model by one library, which one change can end.
type reask struct {
	run.Finding
	first  *run.Refusal
	causes []string
}

func checkRefused(audited *run.Run) (findings []run.Finding) {
	var reasks []*reask
	for i := range audited.Calls {
		call := &audited.Calls[i]
		for j := range call.Attempts {
			refused := &call.Attempts[j]
			if refused.Refused == nil {
				continue
			}
			at := slices.IndexFunc(reasks, func(r *reask) bool {
				return r.Target == refused.Target && r.first.Library == refused.Refused.Library && (r.Grade == run.GradeInferred) == byLength(call) &&
					(r.first.Cause == run.Truncated) == (refused.Refused.Cause == run.Truncated)
			})
			if at < 0 {
				at, reasks = len(reasks), append(reasks, &reask{Finding: run.Finding{Target: refused.Target, Call: i + 1}, first: refused.Refused})
			}
			reasks[at].add(audited, i, j)
		}
	}
	for _, r := range reasks {
		r.Message = fmt.Sprintf("An answer of %s %s and was asked for again, %s.", r.Target.Name, strings.Join(r.causes, " or "), times(r.WastedAttempts))
		if r.first.Error != "" {
			r.Message += " The first error: " + briefly(r.first.Error)
		}
		r.Fix = refusalFix(r.first, audited.Visibility.Language)
		findings = append(findings, r.Finding)
	}
	return findings
}

// byLength reports whether a call's prompts are not on record, so that only their length showed a re-ask.
func byLength(call *run.Call) bool { return call.ByOrder && call.PromptHash == "" }

// add counts the refused attempt at position j of the call at index i.
func (r *reask) add(audited *run.Run, i, j int) {
	call := &audited.Calls[i]
	refused := &call.Attempts[j]
	if byLength(call) {
		r.Grade = run.GradeInferred
	}
	if cause := refusalWords[refused.Refused.Cause]; !slices.Contains(r.causes, cause) {
		r.causes = append(r.causes, cause)
	}
	r.SpanIDs = append(r.SpanIDs, refused.SpanIDs...)
	r.WastedAttempts++
	// The correction of an output tool is a turn of its own, and that turn is the retry cost.
	wasted := refused
	if j == len(call.Attempts)-1 {
		later := after(audited, i)
		if at := slices.IndexFunc(later, func(next run.Call) bool { return next.AskedAgain && next.Within == call.Within }); at >= 0 {
			wasted = later[at].Last()
		}
	}
	r.WastedUSD, r.WastedTime = r.WastedUSD.Add(wasted.Cost()), r.WastedTime+wasted.End.Sub(wasted.Start)
}

func refusalFix(refusal *run.Refusal, language string) string {
	settings := outputSettings[refusal.Library]
	if refusal.Cause == run.Truncated {
		return "Raise the limit on output tokens (" + cmp.Or(inLanguage(settings.limit, language), "max_tokens or its like") +
			") from the first request on, since only the tokens that are used are billed, or ask for a shorter answer."
	}
	if enforce := inLanguage(settings.enforce, language); enforce != "" {
		return fmt.Sprintf("Have the provider enforce the schema: in %s, use %s. State in the prompt what only a validator checks.", refusal.Library, enforce)
	}
	return ""
}

func checkRepeated(audited *run.Run) (findings []run.Finding) {
	positions := map[string]int{}
	for i := range audited.Calls {
		call := &audited.Calls[i]
		if !call.Repeated {
			continue
		}
		at, known := positions[call.PromptHash]
		if !known {
			at, positions[call.PromptHash] = len(findings), len(findings)
			findings = append(findings, run.Finding{
				Target: call.Target, Call: i + 1, Grade: run.GradeInferred,
				Fix: "If the answers were refused, have the provider enforce the schema, and record the parser's error on a span to see " +
					"the cause here. If they are samples or votes, send them at once, or ask for several in one request.",
			})
		}
		found := &findings[at]
		found.SpanIDs = append(found.SpanIDs, call.Last().SpanIDs...)
		found.WastedAttempts++
		found.WastedUSD, found.WastedTime = found.WastedUSD.Add(call.Last().Cost()), found.WastedTime+call.End.Sub(call.Start)
		found.Message = fmt.Sprintf("%s answered a prompt and was sent the same one again, %s, with no refusal in sight.", call.Target.Name, times(found.WastedAttempts))
	}
	return findings
}
