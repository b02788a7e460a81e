package audit

import (
	"cmp"
	"slices"
	"strings"

	"github.com/retrylens/retrylens/internal/audit/dialect"
	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/run"
)

const (
	// fewestRounds leaves room for a few polls, and for a model that checks its work.
	fewestRounds = 5
	// longestCycle is the most turns that one round of a loop takes.
	longestCycle = 4
)

// A step is an answered turn with what came of the tool calls in it.
type step struct {
	turn  *unit
	tools []*unit
	uses  []toolUse
	// outcome is equal for steps that made the same calls with the same results. It is empty for one that may have
	// changed something, failed, or is not wholly on record.
	outcome string
}

type toolUse struct{ tool, arguments, result string }

// findLoops finds where a thread's turns bring nothing that one of the last few did not.
func (t *trace) findLoops(tools run.ToolTable) (loops []run.Loop) {
	for _, u := range t.units {
		if u.thread == nil || u.thread.units[0] != u || len(u.thread.units) < fewestRounds {
			continue
		}
		steps := stepsOf(u.thread, tools)
		// from is where the stretch of repeats begins, and barrier is the first step that a later one can repeat.
		from, barrier := 0, 0
		for i := 0; i <= len(steps); i++ {
			if i < len(steps) && repeatsOneOf(&steps[i], steps[max(barrier, i-longestCycle):i]) {
				continue
			}
			if loop, ok := loopOf(steps[from:i], len(loops)+1); ok {
				loops = append(loops, loop)
			}
			if from = i + 1; i < len(steps) && steps[i].outcome == "" {
				barrier = i + 1
			}
		}
	}
	return t.inOrder(loops)
}

func repeatsOneOf(s *step, earlier []step) bool {
	return s.outcome != "" && slices.ContainsFunc(earlier, func(other step) bool {
		return other.outcome == s.outcome && follows(s.turn.Start, other.turn.end)
	})
}

func stepsOf(th *thread, tools run.ToolTable) (steps []step) {
	positions := map[*unit]int{}
	for _, u := range th.units {
		if u.Role == dialect.Tool {
			if at, ok := positions[u.turn]; ok {
				steps[at].tools = append(steps[at].tools, u)
			}
			continue
		}
		if len(steps) > 0 && len(steps[len(steps)-1].tools) == 0 {
			steps[len(steps)-1].readReplies(u.Turn.Replies, tools)
		}
		if u.failure == nil && u.call.last() == u {
			positions[u], steps = len(steps), append(steps, step{turn: u})
		}
	}
	for i := range steps {
		if len(steps[i].tools) > 0 {
			steps[i].readTools()
		}
		steps[i].settle()
	}
	return steps
}

// readReplies takes a step's tool calls from the next prompt, for an agent whose tools have no spans.
func (s *step) readReplies(replies []evidence.Mention, tools run.ToolTable) {
	s.uses = nil
	for _, reply := range replies {
		use := toolUse{reply.Tool, reply.ArgumentsHash, cmp.Or(reply.ReplyHash, reply.Reply)}
		if effect := tools[reply.Tool].Effect; reply.IsError || effect == run.Write || effect != run.Read && run.NamedEffect(reply.Tool) == run.Write {
			use.result = ""
		}
		s.uses = append(s.uses, use)
	}
}

func (s *step) readTools() {
	s.uses = nil
	for _, u := range s.tools {
		if u.call != nil && u.call.last() != u && u.call.last().turn == s.turn {
			continue // Some code tried it again.
		}
		use := toolUse{tool: u.Target.Name, arguments: u.Tool.ArgumentsHash}
		if u.call != nil && u.failure == nil && u.reply != nil && !u.call.SurelyWrites() {
			use.result = cmp.Or(u.top.record.Attrs.Get(evidence.ResultHash), u.leaf.record.Attrs.Get(evidence.ResultHash), u.reply.Text)
		}
		s.uses = append(s.uses, use)
	}
}

func (s *step) settle() {
	parts := make([]string, len(s.uses))
	for i, use := range s.uses {
		if use.arguments == "" || use.result == "" {
			return
		}
		parts[i] = use.tool + "\x00" + use.arguments + "\x00" + use.result
	}
	slices.Sort(parts)
	s.outcome = strings.Join(parts, "\x00")
}

// waitWords are how a result says that something is not done yet.
var waitWords = []string{"pending", "running", "queued", "progress", "processing", "not ready", "waiting", "not yet"}

// loopOf makes a loop of a stretch of repeats that is long enough, and marks its calls with number.
func loopOf(repeats []step, number int) (loop run.Loop, ok bool) {
	if len(repeats) < fewestRounds-1 {
		return loop, false
	}
	rounds := map[string]int{}
	for _, s := range repeats {
		rounds[s.outcome]++
		loop.Rounds = max(loop.Rounds, rounds[s.outcome]+1)
	}
	if loop.Rounds < fewestRounds {
		return loop, false
	}
	loop.Start = repeats[0].turn.call.Start
	for _, s := range repeats {
		s.turn.call.Loop, loop.End = number, s.turn.call.End
		for _, u := range s.tools {
			u.call.Loop, loop.End = number, u.call.End
		}
		for _, use := range s.uses {
			if !slices.Contains(loop.Tools, use.tool) {
				const statusLine = 300
				loop.Tools = append(loop.Tools, use.tool)
				loop.Poll = loop.Poll || run.NamesAPoll(use.tool) || len(use.result) <= statusLine && evidence.HoldsAny(strings.ToLower(use.result), waitWords)
			}
		}
	}
	return loop, true
}

// inOrder sorts the loops of several threads by start, and numbers their calls anew.
func (t *trace) inOrder(loops []run.Loop) (sorted []run.Loop) {
	if len(loops) < 2 {
		return loops
	}
	numbers := make([]int, len(loops)+1)
	for _, c := range t.calls {
		if c.Loop > 0 && numbers[c.Loop] == 0 {
			sorted = append(sorted, loops[c.Loop-1])
			numbers[c.Loop] = len(sorted)
		}
		c.Loop = numbers[c.Loop]
	}
	return sorted
}
