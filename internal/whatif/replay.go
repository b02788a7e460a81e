package whatif

import (
	"cmp"
	"slices"
	"time"

	"github.com/retrylens/retrylens/internal/budget"
	"github.com/retrylens/retrylens/internal/run"
)

// Recording is a set of runs, laid out for replays. It is not safe for concurrent use.
type Recording struct {
	target string
	runs   []*replayedRun
	// events holds every start and end, by time.
	events []event
}

type replayedRun struct {
	*run.Run
	calls []*replayedCall
	// repeats are those of the recording's target.
	repeats []budget.Repeat
	spent   int
}

type replayedCall struct {
	*run.Call
	run *replayedRun
	// aimed marks a call of the recording's target. Others are only cut along with such a one.
	aimed bool
	// repeated marks a call whose first attempt counts against a budget.
	repeated bool
	// serves is the attempt without which this call would not have been made.
	serves *try
	// round is the call's in a loop that policies apply to, or 0.
	round int

	// spared marks a call that the policy makes needless.
	spared bool
	off    []bool
	cut    []bool
	// inFlight is the kept attempt whose outcome its breaker has yet to learn, and kept the latest.
	inFlight, kept *run.Attempt
	refused        bool
}

// try is an attempt, by its index.
type try struct {
	call    *replayedCall
	attempt int
}

// event is an attempt's start or end. One with no call is a repeat that never became an attempt.
type event struct {
	try
	run *replayedRun
	at  time.Time
	end bool
}

// Record prepares runs for replay. A target, if given, is the only one that policies apply to.
func Record(runs []*run.Run, target string) *Recording {
	rec := &Recording{target: target}
	for _, r := range runs {
		rec.add(r)
	}
	slices.SortStableFunc(rec.events, func(a, b event) int { return a.at.Compare(b.at) })
	return rec
}

func (rec *Recording) aimsAt(target run.Target) bool {
	return rec.target == "" || rec.target == target.Name
}

func (rec *Recording) add(r *run.Run) {
	replayed := &replayedRun{Run: r, calls: make([]*replayedCall, len(r.Calls))}
	rec.runs = append(rec.runs, replayed)
	for i := range r.Calls {
		call := &replayedCall{Call: &r.Calls[i], run: replayed, aimed: rec.aimsAt(r.Calls[i].Target)}
		replayed.calls[i] = call
		var at time.Time
		for j := range call.Attempts {
			// A skewed clock must not reorder the attempts of one call.
			at = run.Later(at, call.Attempts[j].Start)
			rec.events = append(rec.events, event{try{call, j}, replayed, at, false},
				event{try{call, j}, replayed, run.Later(at, call.Attempts[j].End), true})
		}
	}
	for i, round := range r.Rounds() {
		if call := replayed.calls[i]; round.Number > 0 && (call.aimed || slices.Contains(r.Loops[call.Loop-1].Tools, rec.target)) {
			call.round = round.Number
		}
	}
	repeats := budget.Repeats(r)
	for _, repeat := range repeats {
		if !rec.aimsAt(repeat.Target) {
			continue
		}
		replayed.repeats = append(replayed.repeats, repeat)
		if repeat.Call < 0 {
			rec.events = append(rec.events, event{run: replayed, at: repeat.At})
		} else if repeat.Attempt == 0 {
			replayed.calls[repeat.Call].repeated = true
		}
	}
	for _, call := range replayed.calls {
		if call.Within > 0 {
			tool := replayed.calls[call.Within-1]
			after, _ := slices.BinarySearchFunc(tool.Attempts, call.Start.Add(1), func(a run.Attempt, at time.Time) int { return a.Start.Compare(at) })
			call.serves = &try{tool, max(after-1, 0)}
		}
		if !call.AskedAgain {
			continue
		}
		if asked := budget.AskedFor(repeats, call.Call); asked != nil && asked.Call >= 0 {
			call.serves = &try{replayed.calls[asked.Call], asked.Attempt}
		}
	}
}

// Replay applies a policy.
func (rec *Recording) Replay(policy Policy) Result {
	if policy.BreakerAfter > 0 {
		policy.Cooldown = cmp.Or(policy.Cooldown, DefaultCooldown)
	}
	for _, r := range rec.runs {
		r.spent = 0
		for _, call := range r.calls {
			call.off, call.cut = policy.switchedOff(call.Call), make([]bool, len(call.Attempts))
			call.inFlight, call.kept, call.refused = nil, nil, false
			call.spared = policy.stopsLoopBefore(call.round) || policy.Resume && call.aimed && call.Redone && call.Failure == ""
		}
	}
	breakers := breakers{after: policy.BreakerAfter, cooldown: policy.Cooldown, byCaller: map[caller]*breaker{}}
	for _, e := range rec.events {
		switch {
		case e.call == nil:
			e.run.spent++
		case !e.end:
			// Attempts known only from a count share their bounds, so the one before may seem to run still.
			breakers.learn(e.call, e.at)
			e.call.cut[e.attempt] = e.call.moot() || e.call.aimed && !e.call.allows(e, &policy, &breakers)
		case e.call.inFlight == &e.call.Attempts[e.attempt]:
			breakers.learn(e.call, e.at)
		}
	}
	return rec.result(policy)
}

// moot reports whether the call is needless, or was made only for an attempt that is cut.
func (c *replayedCall) moot() bool {
	return c.spared || c.serves != nil && c.serves.call.cut[c.serves.attempt]
}

// allows decides on an attempt as it starts, and books it if it is made.
func (c *replayedCall) allows(e event, policy *Policy, breakers *breakers) bool {
	attempt := &c.Attempts[e.attempt]
	for layer, off := range c.off {
		if off && attempt.Path[layer] > 1 {
			return false
		}
	}
	sameTarget := c.kept != nil && c.kept.Target == attempt.Target
	if policy.StopOnPermanent && sameTarget && c.kept.Failure.Final() {
		return false
	}
	counts := e.attempt > 0 || c.repeated
	if counts && policy.Budget != nil && c.run.spent >= *policy.Budget {
		return false
	}
	// A rejection ends a call's tries at that target; a fallback still runs.
	if c.refused && attempt.Target == c.Attempts[e.attempt-1].Target {
		return false
	}
	if c.refused = !breakers.admits(caller{c.run.Service, attempt.Target}, e.at); c.refused {
		return false
	}
	if counts {
		c.run.spent++
	}
	c.inFlight, c.kept = attempt, attempt
	return true
}
