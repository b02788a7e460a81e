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

// anyTool is the key under which a call of a tool that does not exist is refused.
const anyTool = ""

// refuse notes that a turn's arguments for a tool were wrong.
func (a *agent) refuse(turn *unit, tool, argumentsHash, message string) {
	a.refused[tool] = refusal{turn, argumentsHash}
	if failure.IsUnknownTool(tool, message) {
		a.refused[anyTool] = refusal{turn: turn}
	}
}

// corrects reports whether turn calls a tool again straight after its arguments were refused.
func (a *agent) corrects(turn *unit, tool string) bool {
	return turn != nil && turn == a.turn && a.before != nil && (a.refused[tool].turn == a.before || a.refused[anyTool].turn == a.before)
}

// skip records a unit that never reached its target.
func (t *trace) skip(u *unit, reason run.SkipReason) {
	u.skipped = len(t.skipped) + 1
	t.skipped = append(t.skipped, run.Skipped{
		Target: u.Target, Reason: reason, At: evidence.Time(u.Start), Arguments: u.Tool.Arguments,
		ArgumentsHash: u.Tool.ArgumentsHash, Error: failure.WithoutStack(u.Error.Message), Told: u.reply, SpanIDs: u.spanIDs,
		Optional: u.tool.Optional,
	})
}

// explainFailures gives a tool's failure that names no cause the text that the model was told,
// before that decides whether the try was an attempt.
func (t *trace) explainFailures() {
	ran := map[*unit][]*unit{}
	for _, u := range t.units {
		if u.Role == dialect.Tool {
			ran[u.within] = append(ran[u.within], u)
			continue
		}
		for _, reply := range u.Turn.Replies {
			tool, ok := only(ran[u.within], func(tool *unit) bool {
				return !differ(tool.Tool.CallID, reply.ID) && sameTool(reply.Tool, tool.Target.Name)
			})
			if ok && tool.Error.Opaque() {
				tool.Error.Message, tool.failure = reply.Reply, nil
				tool.settleOutcome()
			}
		}
		delete(ran, u.within)
	}
}

// readReplies takes from a model's prompt what it was told of the tools that it last asked for.
func (t *trace) readReplies(a *agent, model *unit) {
	ran := a.unanswered
	a.unanswered = nil
	if a.turn == nil {
		return // These answer a turn of an earlier run.
	}
	for _, reply := range model.Turn.Replies {
		if reply.ID != "" && a.replied[reply.ID] {
			continue
		}
		a.replied[reply.ID] = true
		if asked, ok := a.requests[reply.ID]; ok && reply.Tool == "" {
			reply.Tool, reply.Arguments, reply.ArgumentsHash = asked.Tool, asked.Arguments, asked.ArgumentsHash
			reply.Malformed = asked.Malformed
		}
		if u := repliedTo(ran, reply); u != nil {
			t.told(u, reply)
		} else if a.refuseOutput(model, reply) || reply.Malformed || failure.IsBadArguments(reply.Tool, reply.Reply) {
			t.skipUnrun(a, model, reply)
		}
	}
	// A tool's recorded result is what the next turn is given.
	for _, u := range ran {
		if u.reply != nil && len(model.Turn.Replies) == 0 && u.isLastOfTurn() {
			u.reply.ToModel = true
		}
	}
}

func (u *unit) isLastOfTurn() bool { return u.call == nil || u.call.last() == u }

// repliedTo finds the tool try that a reply is about: by id, else by name and arguments, else by name.
func repliedTo(ran []*unit, reply evidence.Mention) *unit {
	var named *unit
	for _, u := range slices.Backward(ran) {
		if reply.ID != "" && u.Tool.CallID == reply.ID {
			return u
		}
	}
	for _, u := range ran {
		if differ(u.Tool.CallID, reply.ID) || !sameTool(reply.Tool, u.Target.Name) || !u.isLastOfTurn() || u.reply != nil && u.reply.ToModel {
			continue
		}
		// LangChain records a single argument as its bare value.
		if u.Tool.ArgumentsHash == reply.ArgumentsHash || u.Tool.Arguments != "" && strings.Contains(reply.Arguments, `"`+u.Tool.Arguments+`"`) {
			return u
		}
		if !failure.IsBadArguments(reply.Tool, reply.Reply) || u.failure != nil {
			named = cmp.Or(named, u)
		}
	}
	return named
}

func (t *trace) told(u *unit, reply evidence.Mention) {
	if u.failure == nil && (reply.IsError || u.Tool.Result == "") {
		u.Tool.Result = reply.Reply
		u.Error = dialect.Error{}
		if reply.IsError {
			u.Error = dialect.Error{Failed: true, Message: reply.Reply}
		}
		u.settleOutcome()
	} else if u.failure != nil && !u.Error.Failed && u.Tool.Result == "" {
		// Only its requests said that it failed; the reply shows what the tool made of that.
		u.Tool.Result, u.failure = reply.Reply, nil
		u.settleOutcome()
	}
	if u.reply == nil {
		u.reply = &run.Reply{IsError: u.Error.Failed}
	}
	u.reply.Text, u.reply.ToModel = reply.Reply, true
	if u.skipped > 0 {
		t.skipped[u.skipped-1].Told = u.reply
	}
}

// skipUnrun records a tool call that the framework refused without making a span.
func (t *trace) skipUnrun(a *agent, model *unit, reply evidence.Mention) {
	a.turn.asked++
	if a.corrects(a.turn, reply.Tool) {
		a.turn.askedAgain++
	}
	a.refuse(a.turn, reply.Tool, reply.ArgumentsHash, reply.Reply)
	t.skipped = append(t.skipped, run.Skipped{
		Target: run.Target{Kind: run.ToolTarget, Name: cmp.Or(reply.Tool, "unknown")}, Reason: run.BadArguments,
		At: evidence.Time(a.turn.end), Arguments: reply.Arguments, ArgumentsHash: reply.ArgumentsHash,
		Error: failure.WithoutStack(reply.Reply), Told: &run.Reply{Text: reply.Reply, ToModel: true, IsError: true},
		SpanIDs: slices.Concat(a.turn.spanIDs, model.spanIDs),
	})
}
