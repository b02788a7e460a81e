package audit

import (
	"cmp"

	"github.com/retrylens/retrylens/internal/audit/dialect"
	"github.com/retrylens/retrylens/internal/run"
)

// A thread is the model turns that carry on from one prompt, with the tools that they asked for.
type thread struct {
	units []*unit
	// turn is the latest model unit.
	turn *unit
	// pass is set once the thread is known to start a job over.
	pass *pass
}

// repetition is what the search for re-asks, passes and loops knows of a unit.
type repetition struct {
	prompt dialect.Fingerprints
	// answerHash is equal for answers that are the same, or JSON of the same shape.
	answerHash string
	truncated  bool
	delivery   *delivery

	refusal *run.Refusal
	// complains marks a re-ask that holds a library's own complaint.
	complains bool
	// correctsOutput marks a turn that is spent only on calling an output tool again.
	correctsOutput bool

	thread *thread
	pass   *pass
	redone bool
}

// A point is a fingerprint among the turns of one agent: the run's own, or that within a try of a tool.
type point struct {
	within *unit
	hash   string
}

// A weaver sorts units into threads, as they come.
type weaver struct {
	// asked holds turns by the ids of the tool calls in their answers, and latest by the tool that they are within.
	asked, byPrompt, byOpening map[point]*unit
	latest                     map[*unit]*unit
	// starts holds the first units of model calls by their starting point.
	starts map[point][]*unit
	// delivered holds the first turn of each message's latest delivery.
	delivered map[string]*unit
}

// followThreads gives each turn and its tools their thread, and looks for a pass wherever a thread goes back.
func (t *trace) followThreads() {
	w := weaver{map[point]*unit{}, map[point]*unit{}, map[point]*unit{}, map[*unit]*unit{}, map[point][]*unit{}, map[string]*unit{}}
	for i, u := range t.units {
		if u.Role == dialect.Tool && u.turn != nil && u.turn.thread != nil {
			u.thread = u.turn.thread
			u.thread.units = append(u.thread.units, u)
		}
		if !u.isTurn() {
			continue
		}
		if u.thread = w.threadOf(u); u.thread == nil {
			u.thread = &thread{}
		}
		if !u.wasRetry() {
			t.findRestart(&w, i)
		}
		u.thread.units, u.thread.turn = append(u.thread.units, u), u
		w.note(u)
	}
	t.closePasses()
}

// threadOf returns the thread that a turn carries on, or nil.
func (w *weaver) threadOf(u *unit) *thread {
	latest := w.latest[u.within]
	var before *unit
	switch {
	case u.wasRetry() && !u.prompt.Resumes:
		before = u.call.units[0]
	case u.begins():
		// Some agents put their whole history into one message, so that each prompt looks like a first.
		if latest != nil && latest.asked > 0 && u.inputTokens() > latest.inputTokens() && follows(u.Start, latest.end) &&
			w.starts[point{u.within, u.startingPoint()}] == nil {
			before = latest
		}
	default:
		if len(u.Turn.Replies) > 0 {
			before = w.asked[point{u.within, u.Turn.Replies[0].ID}]
		}
		before = cmp.Or(before, w.byPrompt[point{u.within, u.prompt.Earlier}], w.byOpening[point{u.within, u.prompt.Opening}])
		if u.prompt.Opening == "" {
			before = cmp.Or(before, latest)
		}
	}
	if before == nil || before.redone || before.delivery != u.delivery && !u.prompt.Resumes {
		return nil
	}
	return before.thread
}

func (w *weaver) note(u *unit) {
	file := func(turns map[point]*unit, hash string) {
		if hash != "" {
			turns[point{u.within, hash}] = u
		}
	}
	file(w.byPrompt, u.prompt.Hash)
	file(w.byOpening, u.prompt.Opening)
	for _, request := range u.Turn.Requests {
		file(w.asked, request.ID)
	}
	w.latest[u.within] = u
	if start := (point{u.within, u.startingPoint()}); start.hash != "" && (!u.wasRetry() || u.call.units[0].redone) {
		w.starts[start] = appendRecent(w.starts[start], u)
	}
	if d := u.delivery; d != nil && (w.delivered[d.Message] == nil || w.delivered[d.Message].delivery != d) {
		w.delivered[d.Message] = u
	}
}
