package audit

import (
	"cmp"
	"slices"
	"strings"

	"github.com/retrylens/retrylens/internal/audit/dialect"
	"github.com/retrylens/retrylens/internal/audit/failure"
	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/run"
)

// recentAnswers bounds how many answers to one prompt are considered for a repeat of it.
const recentAnswers = 16

func appendRecent(units []*unit, u *unit) []*unit {
	return append(units[max(0, len(units)-recentAnswers):], u)
}

// noteAnswer files an answer under the prompts by which a re-ask would lead to it.
func (a *agent) noteAnswer(u *unit) {
	if a.answers == nil {
		a.answers = map[string][]*unit{}
	}
	a.answers[u.prompt.Hash] = appendRecent(a.answers[u.prompt.Hash], u)
	// A second complaint can replace the first.
	if u.prompt.Complaint != "" && u.prompt.Earlier != "" {
		a.answers[u.prompt.Earlier] = appendRecent(a.answers[u.prompt.Earlier], u)
	}
}

// reasked returns the call whose answer the agent refused and asks for again with u, or nil.
func (t *trace) reasked(a *agent, u *unit) *call {
	candidates := a.answers[u.prompt.Hash]
	if u.prompt.Complaint != "" && a.turn != nil {
		candidates = slices.Concat([]*unit{a.turn}, candidates, a.answers[u.prompt.Earlier])
	}
	for _, answer := range slices.Backward(candidates) {
		// Under Temporal each turn can be a job of its own.
		anotherJob := answer.delivery != u.delivery && (u.prompt.Complaint == "" || u.delivery.repeats(answer.delivery))
		if answer.call.last() != answer || answer.asked > 0 || !follows(u.Start, answer.end) || anotherJob {
			continue
		}
		if refusal := t.refusalOf(a, answer, u); refusal != nil && sameAsker(answer, u) {
			if answer.truncated {
				refusal.Cause = run.Truncated
			}
			answer.refuse(refusal)
			answer.call.ByOrder = answer.call.ByOrder || u.prompt.Hash == ""
			return answer.call
		}
	}
	return nil
}

// refusalOf returns the sign, if there is one, that next asks again for a refused answer.
func (t *trace) refusalOf(a *agent, answer, next *unit) *run.Refusal {
	was, is := &answer.prompt, &next.prompt
	same := was.Hash == is.Hash
	if is.Hash == "" {
		// With no prompts on record, only their length can tell a re-ask from the next item of a batch.
		same = same && answer == a.turn && answer.inputTokens() > 0 && answer.inputTokens() == next.inputTokens()
	}
	complaint := failure.Refusal(is.Complaint)
	if complaint != nil && !same {
		complaint.Error = ""
		extends := is.Earlier != "" && (is.Earlier == was.Hash || was.Complaint != "" && is.Earlier == was.Earlier)
		// A person can ask about a validation error too, and is then answered in prose.
		aboutAnswer := complaint.Library != "" || strings.Contains(is.Complaint, "json") || !answer.inProse() || !next.inProse()
		if extends && aboutAnswer || complaint.Library != "" && !answer.Turn.WantsTools {
			next.complains = complaint.Library != ""
			return complaint
		}
	} else if !same {
		return nil
	}
	if same && answer.cutShort(next) {
		return &run.Refusal{Cause: run.Truncated}
	}
	s, ok := failedAround(answer, next.Start)
	if !ok {
		s, ok = t.failedAfter(answer, next)
	}
	if !ok && same && a.triesAgain(answer, next) {
		return &run.Refusal{Cause: run.Discarded}
	}
	if !ok || a.turn != answer && s.isAbout(a.turn, answer) {
		return nil
	}
	refusal := failure.Refusal(s.text)
	if refusal != nil && refusal.Library == "" {
		refusal.Library = frameworkOf(s.node)
	}
	return refusal
}

// triesAgain reports whether a library such as tenacity ran the user's function again after its last step,
// the answer. Such a library does that only when the function has failed.
func (a *agent) triesAgain(answer, next *unit) bool {
	failedSince := func(c *call) bool { return c.last().Start > answer.Start }
	if a.turn != answer || answer.Turn.WantsTools || next.leaf.record.Origin.Language == "nodejs" || slices.ContainsFunc(a.failedModels, failedSince) {
		return false
	}
	stack := next.stack()
	at := sharedFrame(answer, next, answer.stack(), stack)
	return at >= 0 && stack[at].Library != "" && stack.Retrier(at).Layer == run.AppLayer
}

// inProse reports whether an answer is on record, and is neither a JSON object nor a tool call.
func (u *unit) inProse() bool {
	return u.answerHash != "" && !u.Turn.WantsTools && u.leaf.record.Attrs.Get(evidence.CompletionShape) == ""
}

// isAbout reports whether a failure followed a later answer in the same piece of work, and so is not about an earlier one.
func (s *setback) isAbout(later, earlier *unit) bool {
	around := cmp.Or(s.scope, s.node.parent, s.node)
	return follows(later.Start, earlier.end) && later.end <= s.at+slack && (later.leaf.isBelow(around) || later.top.parent == earlier.top.parent)
}

// cutShort reports whether an answer hit the token limit against the agent's will. A classifier sets
// the limit to a few tokens on purpose, and asks several times for a vote.
func (u *unit) cutShort(next *unit) bool {
	const label = 16
	if !u.truncated {
		return false
	}
	return !next.truncated || u.prompt.Hash != "" && (u.Turn.Usage == nil || u.Turn.Usage.Output > label)
}

// refuse notes why an answer was not taken.
func (u *unit) refuse(refusal *run.Refusal) {
	refusal.Library = cmp.Or(refusal.Library, frameworkOf(u.top))
	u.refusal = refusal
}

// refuseInSDK takes a failure for a refusal if a parser within the model's span raised it.
func (u *unit) refuseInSDK() {
	if text := errorText(u.Error); u.failure != nil && u.failure.Status < 400 && failure.IsParserInSDK(text) {
		u.failure, u.Error = nil, dialect.Error{}
		u.refuse(cmp.Or(failure.Refusal(text), &run.Refusal{Cause: run.Invalid, Error: failure.WithoutStack(text)}))
	}
}

// refuseOutput reads a reply to a tool call that never ran. If that call carried the structured output of the
// last turn and the reply refuses it, next is spent only on asking again.
func (a *agent) refuseOutput(next *unit, reply evidence.Mention) bool {
	outputTools := strings.Fields(next.leaf.record.Attrs.Get(evidence.OutputTools))
	refusal := failure.OutputRefusal(reply.Tool, reply.Reply, slices.Contains(outputTools, reply.Tool))
	if refusal == nil {
		return false
	}
	if a.turn.truncated {
		refusal.Cause = run.Truncated
	}
	answer := a.turn
	if asked, ok := a.requests[reply.ID]; ok {
		answer = asked.turn
	}
	answer.refuse(refusal)
	next.correctsOutput = !slices.ContainsFunc(next.Turn.Requests, func(m evidence.Mention) bool { return m.Tool != reply.Tool })
	return true
}

// whoReasked names the layer that asked again for a refused answer, where the trace's shape does not.
func whoReasked(before, after *unit, at *node) dialect.Retrier {
	if library := before.refusal.Library; after.complains || at != nil && library != "" && frameworkOf(at) == library {
		return dialect.Retrier{Layer: run.FrameworkLayer, Library: library}
	}
	return dialect.Retrier{Layer: run.AppLayer}
}

// frameworkOf names the framework that made a span, of those that have their own ways to get structured output.
func frameworkOf(n *node) run.Library {
	if n.Hook != "" {
		return dialect.ReadStack(n.record).Framework()
	}
	switch scope := n.record.Origin.Scope; {
	case strings.Contains(scope, "langchain"):
		return run.LangChain
	case scope == "pydantic-ai":
		return run.PydanticAI
	case strings.Contains(scope, "openai_agents"):
		return run.OpenAIAgents
	case scope == "ai", scope == "gen_ai":
		return run.VercelAI
	}
	return ""
}

// markRepeated finds equal prompts that were sent one after another with no refusal in sight.
func (t *trace) markRepeated() {
	rows := map[*unit][]*unit{}
	for _, u := range t.units {
		if !u.isTurn() || u.failure != nil {
			continue
		}
		row := rows[u.within]
		if len(row) > 0 && !repeats(row[len(row)-1], u) {
			markRow(row)
			row = row[:0]
		}
		rows[u.within] = append(row, u)
	}
	for _, row := range rows {
		markRow(row)
	}
}

func repeats(before, after *unit) bool {
	// Exporters cut long prompts, which can leave different ones with one fingerprint.
	sameLength := before.inputTokens() == after.inputTokens() || before.prompt.Opening != "" && !before.prompt.Resumes
	return before.prompt.Hash != "" && before.prompt.Hash == after.prompt.Hash && before.Target == after.Target && sameLength &&
		before.asked == 0 && !before.redone && follows(after.Start, before.end) && before.delivery == after.delivery && sameAsker(before, after)
}

func markRow(row []*unit) {
	// Twice is as likely a second opinion.
	const fewest = 3
	if len(row) < fewest {
		return
	}
	// An agent that goes on with an answer like one that it had before refused none: it counts votes.
	last, earlier := row[len(row)-1], row[:len(row)-1]
	if last.answerHash != "" && last.errorAtEnd() == "" && slices.ContainsFunc(earlier, func(u *unit) bool { return u.answerHash == last.answerHash }) {
		return
	}
	for _, u := range earlier {
		u.call.Repeated = u.call != last.call
	}
}
