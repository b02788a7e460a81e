package budget

import (
	"slices"
	"time"

	"github.com/retrylens/retrylens/internal/run"
)

// Repeat is one try that counts against a limit on retries: a retry, or a tool call that the
// model corrected or asked for again and that is no retry, as it or the try before never ran.
type Repeat struct {
	Target run.Target
	At     time.Time
	// Call and Attempt are indexes. Call is -1 for a try that never reached its target.
	Call, Attempt int
	Layer         run.LayerName
}

// Repeats lists a run's repeats by time.
func Repeats(r *run.Run) []Repeat {
	var repeats []Repeat
	for i := range r.Calls {
		call := &r.Calls[i]
		if call.Correction {
			repeats = append(repeats, Repeat{call.Target, call.Start, i, 0, run.ModelLayer})
		}
		for j := 1; j < len(call.Attempts); j++ {
			repeats = append(repeats, Repeat{call.Target, call.Attempts[j].Start, i, j, call.Attempts[j].Layer})
		}
	}
	if len(r.Skipped) > 0 {
		repeats = append(repeats, repeatsAroundSkips(r)...)
	}
	slices.SortStableFunc(repeats, func(a, b Repeat) int { return a.At.Compare(b.At) })
	return repeats
}

// AskedFor returns the first of a run's repeats that a model turn asked for, or nil.
func AskedFor(repeats []Repeat, turn *run.Call) *Repeat {
	at, _ := slices.BinarySearchFunc(repeats, turn.Start, func(r Repeat, start time.Time) int { return r.At.Compare(start) })
	for ; at < len(repeats); at++ {
		if repeats[at].Layer == run.ModelLayer {
			return &repeats[at]
		}
	}
	return nil
}

// toolTry is an attempt at a tool, or a try that was skipped.
type toolTry struct {
	Repeat
	arguments string
	failed    bool
	// refused marks arguments that were found wrong.
	refused bool
	counted bool
}

func (t *toolTry) skipped() bool { return t.Call < 0 }

func toolTries(r *run.Run) (tries []toolTry) {
	for i := range r.Calls {
		call := &r.Calls[i]
		for j := range call.Attempts {
			if attempt := &call.Attempts[j]; call.Target.Kind == run.ToolTarget {
				tries = append(tries, toolTry{
					Repeat: Repeat{call.Target, attempt.Start, i, j, run.ModelLayer}, arguments: call.ArgumentsHash,
					failed: attempt.Failure != "", refused: attempt.Failure == run.InvalidInput, counted: j > 0 || call.Correction,
				})
			}
		}
	}
	for _, skipped := range r.Skipped {
		if skipped.Target.Kind == run.ToolTarget && skipped.Reason != run.Paused {
			tries = append(tries, toolTry{
				Repeat: Repeat{skipped.Target, skipped.At, -1, 0, run.ModelLayer}, arguments: skipped.ArgumentsHash,
				failed: true, refused: skipped.Reason == run.BadArguments,
			})
		}
	}
	slices.SortStableFunc(tries, func(a, b toolTry) int { return a.At.Compare(b.At) })
	return tries
}

// repeatsAroundSkips finds the skipped tries that repeat a failure, and the calls that repeat a
// skipped try. A first refusal is no repeat, and neither is code retrying into an open breaker:
// a model turn has to lie between the two tries.
func repeatsAroundSkips(r *run.Run) (repeats []Repeat) {
	var turns []*run.Call
	for i := range r.Calls {
		if r.Calls[i].Target.Kind == run.ModelTarget {
			turns = append(turns, &r.Calls[i])
		}
	}
	type failure struct {
		turn    int
		skipped bool
	}
	failures := map[[2]string]failure{}
	refusals := map[string][]int{}
	for _, try := range toolTries(r) {
		turn, _ := slices.BinarySearchFunc(turns, try.At, func(c *run.Call, at time.Time) int { return c.Start.Compare(at) })
		tool, key := try.Target.Name, [2]string{try.Target.Name, try.arguments}

		before, failed := failures[key]
		// With no arguments to compare, only the very next turn is taken for the same call.
		same := failed && before.turn < turn && (try.arguments != "" || before.turn == turn-1) && (before.skipped || try.skipped())
		_, refusedBefore := slices.BinarySearch(refusals[tool], turn-1)
		corrects := try.skipped() && try.refused && turn > 0 && turns[turn-1].AskedAgain
		if !try.counted && (same || refusedBefore || corrects) {
			repeats = append(repeats, try.Repeat)
		}

		if delete(failures, key); try.failed {
			failures[key] = failure{turn, try.skipped()}
		}
		if try.refused {
			refusals[tool] = append(refusals[tool], turn)
		}
	}
	return repeats
}
