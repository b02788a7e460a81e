package crossrun

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/retrylens/retrylens/internal/run"
)

// Two traces can describe one model request: two instrumentations with no root span, a gateway
// that was given no trace, a fetch of a stored response, an answer from a cache. One of them keeps it.
var (
	// A cache's hits each find the one before, so the reach need only span the time between two.
	equalAnswers = &topic{name: "answer", reach: 7 * 24 * time.Hour, nearest: 4, sparse: true}
	// A failure has no id, so those of one process and model are compared by time.
	failedRequests = &topic{name: "failed", reach: 15 * time.Minute, nearest: 8}
)

// answer is a model call, by the answer to its last attempt or by a failure.
type answer struct {
	Took     time.Duration `json:"took"`
	Attempts int           `json:"attempts"`
	Input    int64         `json:"input"`
	Output   int64         `json:"output"`
	// Detail ranks what is known of the cost: usage, then a price, then exact counts.
	Detail int `json:"detail"`
	// Sender is a hash of the run's instrumentations.
	Sender int64 `json:"sender"`
	// Alone marks the only call of its run, and Reasked one with several answers.
	Alone   bool `json:"alone"`
	Reasked bool `json:"reasked"`
	// Unique says that the id is too long to come up twice by chance.
	Unique bool `json:"unique"`
	// Unsent marks a fetch, or what was too quick to be a request.
	Unsent bool `json:"unsent"`
}

func summariseAnswers(r *run.Run) (summaries []Summary) {
	const (
		shortestUnique = 20
		tooQuick       = 5 * time.Millisecond
	)
	sender := int64(xxh3.HashString(strings.Join(r.Visibility.Instrumentation, "\x00")))
	for i := range r.Calls {
		call := &r.Calls[i]
		answers := 0
		for j := range call.Attempts {
			if call.Attempts[j].Usage != nil {
				answers++
			}
		}
		for j := 0; call.Target.Kind == run.ModelTarget && j < len(call.Attempts); j++ {
			attempt := &call.Attempts[j]
			// The joiner has yet to place a record of the tap that is pending.
			if attempt.Billing == run.Pending || attempt.ResponseID == "" && (attempt.Failure == "" || attempt.Silent || call.Failure == "" && !call.Blind) {
				continue
			}
			a := &answer{Took: attempt.End.Sub(attempt.Start), Attempts: len(call.Attempts), Sender: sender, Alone: len(r.Calls) == 1, Reasked: answers > 1}
			summary := Summary{Keys: []Key{failedRequests.key(r.Service, r.Instance, call.Target.Name)}, At: attempt.Start, Place: i + 1, Answer: a}
			if attempt.ResponseID != "" {
				summary.Keys[0] = equalAnswers.key(attempt.ResponseID)
				a.Unique, a.Unsent = len(attempt.ResponseID) >= shortestUnique, attempt.Fetched || a.Took < tooQuick
				a.describeCost(attempt)
			} else if call.Failure != "" {
				summary.At, a.Took = call.Start, call.End.Sub(call.Start)
			}
			if summaries == nil {
				summaries = make([]Summary, 0, r.ModelAttempts)
			}
			summaries = append(summaries, summary)
		}
	}
	return summaries
}

func (a *answer) describeCost(attempt *run.Attempt) {
	if attempt.Usage == nil {
		return
	}
	a.Input, a.Output, a.Detail = attempt.Usage.Input, attempt.Usage.Output, 1
	if attempt.Price != nil {
		a.Detail++
		if !attempt.CostAtMost() && !attempt.CostAtLeast() {
			a.Detail++
		}
	}
}

// countAnswersOnce takes a call from each run that has to yield it to another.
func countAnswersOnce(s *scene, notes Notes) {
	for _, t := range []*topic{equalAnswers, failedRequests} {
		yields := yieldsAnswer
		if t == failedRequests {
			yields = yieldsFailure
		}
		for _, line := range s.lines(t) {
			for i := 0; len(line) > 1 && i < len(line); i++ {
				own := line[i]
				before, from := t.around(line, own.At)
				for _, other := range slices.Concat(before, from) {
					if other.Run != own.Run && yields(own, other) {
						notes.of(own.Run).yield(own.Place, other.Run)
						break
					}
				}
			}
		}
	}
}

func (n *Note) yield(call int, to string) {
	if n.Yielded == nil {
		n.Yielded = map[int]string{}
	}
	n.Yielded[call] = cmp.Or(n.Yielded[call], to)
}

func overlap(a, b *Summary) bool {
	return a.At.Before(b.At.Add(b.Answer.Took)) && b.At.Before(a.At.Add(a.Answer.Took))
}

func yieldsAnswer(own, other *Summary) bool {
	a, b, together := own.Answer, other.Answer, overlap(own, other)
	if a.Detail > 0 && b.Detail > 0 {
		// Twins may count the cache or the thinking differently, but a copy is exact.
		if sameInput, sameOutput := a.Input == b.Input, a.Output == b.Output; !sameInput && !sameOutput || !together && (!sameInput || !sameOutput) {
			return false
		}
	}
	// Local servers and mocks give one short id to many answers.
	if proven := a.Unique || together && a.Sender != b.Sender || !together && (a.Unsent || b.Unsent); !proven || a.Reasked && !b.Reasked {
		return false
	}
	order := cmp.Or(compareFlags(a.Reasked, b.Reasked), compareFlags(a.Detail > 0, b.Detail > 0), cmp.Compare(a.Attempts, b.Attempts))
	if together {
		// The run that has other calls too tells the story.
		order = cmp.Or(order, compareFlags(a.Detail > 1, b.Detail > 1), compareFlags(!a.Alone, !b.Alone), cmp.Compare(a.Detail, b.Detail))
	}
	return cmp.Or(order, byTime(other, own)) < 0
}

// yieldsFailure looks for a failure that is a run of its own, within the same failure as a framework's instrumentation saw it.
func yieldsFailure(own, other *Summary) bool {
	within := func(inner, outer *Summary) bool {
		return inner.Answer.Alone && inner.At.After(outer.At) && !inner.At.Add(inner.Answer.Took).After(outer.At.Add(outer.Answer.Took))
	}
	a, b := own.Answer, other.Answer
	return a.Sender != b.Sender && (within(own, other) && a.Attempts == 1 || within(other, own) && a.Attempts == 1 && b.Attempts > 1)
}

func compareFlags(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	}
	return -1
}
