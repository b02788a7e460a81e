package crossrun

import (
	"encoding/json"
	"net/http"
	"slices"
	"time"

	"github.com/retrylens/retrylens/internal/rule"
	"github.com/retrylens/retrylens/internal/run"
)

// taskMemory is how long a task may rest between two runs.
const taskMemory = 30 * 24 * time.Hour

var (
	// equalSends holds a task's calls of one tool with the same arguments.
	equalSends    = &topic{name: "send", reach: taskMemory, nearest: 20, sparse: true}
	unknownWrites = &topic{name: "unknown", reach: taskMemory, nearest: 8, onRequest: true}
	taskLookups   = &topic{name: "lookups", reach: taskMemory, nearest: 20, onRequest: true}
)

// send is a tool call in a task that may be a write.
type send struct {
	Failed bool `json:"failed"`
	// Unrefused counts the attempts that may have taken effect.
	Unrefused int `json:"unrefused"`
	// FirstKey is the hash of the first attempt's idempotency key.
	FirstKey string `json:"first_key"`
	// Doubt is set on an unknown write that its run left unsettled.
	Doubt *doubt `json:"doubt"`
}

type doubt struct {
	Task         string    `json:"task"`
	Case         run.Case  `json:"case"`
	End          time.Time `json:"end"`
	LastKey      string    `json:"last_key"`
	Path         string    `json:"path"`
	Deduplicates bool      `json:"deduplicates"`
}

// lookups is some consecutive tool calls in a task, any of which may have looked a write up.
type lookups struct {
	Calls []lookup `json:"calls"`
}

type lookup struct {
	Tool      string    `json:"tool"`
	Start     time.Time `json:"start"`
	ReadsBack string    `json:"reads_back"`
	// Got is the path of a GET, and Names a JSON list of the identifiers in a read's arguments.
	Got   string `json:"got"`
	Names string `json:"names"`
}

func summariseWrites(r *run.Run) (summaries []Summary) {
	if r.Task == "" {
		return nil
	}
	doubts := map[int]run.Case{}
	for _, write := range r.Cases {
		if write.Kind == run.UnknownWriteCase {
			doubts[write.Call] = write
		}
	}
	var looked []lookup
	for i := range r.Calls {
		call := &r.Calls[i]
		if call.Target.Kind != run.ToolTarget {
			continue
		}
		write, unknown := doubts[i+1]
		namedRead := !call.Writes && run.NamedEffect(call.Target.Name) == run.Read
		if call.ArgumentsHash != "" && (unknown || !namedRead && call.Effect != run.Read) {
			summary := Summary{Keys: []Key{equalSends.key(r.Task, call.Target.Name, call.ArgumentsHash)}, At: call.Start, Place: i + 1, Send: sendOf(call)}
			if last := call.Last(); unknown && call.Failure != "" {
				write.SpanIDs = nil
				summary.Keys = append(summary.Keys, unknownWrites.key(r.Task))
				summary.Send.Doubt = &doubt{r.Task, write, call.End, last.KeyHash, run.PathOf(last.URL), call.Deduplicates}
			}
			summaries = append(summaries, summary)
		}
		if call.Failure == "" || call.Last().Status == http.StatusNotFound {
			looked = append(looked, lookupOf(call, namedRead))
		}
	}
	const lookupsPerSummary = 32
	for some := range slices.Chunk(looked, lookupsPerSummary) {
		summaries = append(summaries, Summary{Keys: []Key{taskLookups.key(r.Task)}, At: some[0].Start, Lookups: &lookups{some}})
	}
	return summaries
}

func sendOf(call *run.Call) *send {
	sent := &send{Failed: call.Failure != "", FirstKey: call.Attempts[0].KeyHash}
	for i := range call.Attempts {
		if failure := call.Attempts[i].Failure; failure == "" || failure == run.UnknownWrite {
			sent.Unrefused++
		}
	}
	return sent
}

func lookupOf(call *run.Call, namedRead bool) lookup {
	const mostNames, longestName = 8, 200
	found := lookup{Tool: call.Target.Name, Start: call.Start, ReadsBack: call.ReadsBack}
	if last := call.Last(); last.Method == http.MethodGet {
		found.Got = run.PathOf(last.URL)
	}
	if !namedRead {
		return found
	}
	if names := slices.DeleteFunc(run.Identifiers(call.Arguments), func(name string) bool { return len(name) > longestName }); len(names) > 0 {
		list, _ := json.Marshal(names[:min(len(names), mostNames)]) // Strings cannot fail.
		found.Names = string(list)
	}
	return found
}

// wantWrites goes from a task's fresh calls to its unknown writes, from those to their repeats,
// and from those to what was looked up in between.
func wantWrites(s *scene) (wants []Want) {
	for _, summary := range s.summaries {
		if summary.fresh && summary.Lookups != nil {
			wants = append(wants, unknownWrites.want(summary.At, summary.of.Task))
		}
		if summary.Send == nil || summary.Send.Doubt == nil {
			continue
		}
		d := summary.Send.Doubt
		wants = append(wants, equalSends.want(summary.At, d.Task, d.Case.Tool, d.Case.ArgumentsHash))
		if repeats := repeatsOf(s, summary); len(repeats) > 0 {
			wants = append(wants, taskLookups.want(summary.At, d.Task), taskLookups.want(repeats[0].At, d.Task))
		}
	}
	return wants
}

// repeatsOf lists the calls in other runs that sent an unknown write again.
func repeatsOf(s *scene, origin *Summary) []*Summary {
	d := origin.Send.Doubt
	_, later := equalSends.around(s.line(equalSends.key(d.Task, d.Case.Tool, d.Case.ArgumentsHash)), origin.At)
	return slices.DeleteFunc(slices.Clone(later), func(repeat *Summary) bool { return repeat.Run == origin.Run || repeat.At.Before(d.End) })
}

// followWrites links each unknown write that its run left unsettled to its repeats in other runs of the task.
func followWrites(s *scene, notes Notes) {
	for _, summary := range s.summaries {
		if summary.Send != nil && summary.Send.Doubt != nil {
			followWrite(s, notes, summary)
		}
	}
}

func followWrite(s *scene, notes Notes, origin *Summary) {
	repeats := repeatsOf(s, origin)
	if len(repeats) == 0 {
		return
	}
	d, write := origin.Send.Doubt, origin.Send.Doubt.Case
	write.RepeatedIn = nil
	// The step is judged at the first repeat. If that too ends unknown, it has a case of its own.
	first, step := repeats[0], run.BlindRetry
	switch {
	case d.hasKeyOf(first):
		step = run.SameKey
	case write.Step == run.ReadBack || wasLookedUp(s, origin, first):
		step = run.ReadBack
	default:
		repeat := first.callOf(&run.Call{Attempts: make([]run.Attempt, 1)})
		notes.of(first.Run).Findings = append(notes.of(first.Run).Findings, rule.BlindRepeat(repeat, origin.Run, write))
	}
	if write.Step != run.BlindRetry {
		write.Step = step
	}
	for _, repeat := range repeats {
		if !slices.Contains(write.RepeatedIn, repeat.Run) {
			write.RepeatedIn = append(write.RepeatedIn, repeat.Run)
		}
		countRepeat(&write, repeat.Send, d.hasKeyOf(repeat) && write.Step == run.SameKey && d.Deduplicates)
		if !repeat.Send.Failed {
			break
		}
	}
	notes.of(origin.Run).Cases = append(notes.of(origin.Run).Cases, write)
}

func (d *doubt) hasKeyOf(repeat *Summary) bool {
	return d.LastKey != "" && d.LastKey == repeat.Send.FirstKey
}

func countRepeat(write *run.Case, repeat *send, deduplicated bool) {
	if !repeat.Failed {
		write.AtLeast++
	}
	if deduplicated {
		write.AtLeast = min(write.AtLeast, 1)
		write.Deduplicated = write.AtLeast == 1
		return
	}
	write.AtMost += repeat.Unrefused
}

// wasLookedUp searches what the task did just after a write, and just before its repeat.
func wasLookedUp(s *scene, origin, repeat *Summary) bool {
	d := origin.Send.Doubt
	line := s.line(taskLookups.key(d.Task))
	underWay, after := taskLookups.around(line, origin.At)
	before, _ := taskLookups.around(line, repeat.At)
	return slices.ContainsFunc(slices.Concat(underWay, after, before), func(summary *Summary) bool {
		return summary.Run != origin.Run && slices.ContainsFunc(summary.Lookups.Calls, func(l lookup) bool {
			return !l.Start.Before(d.End) && l.Start.Before(repeat.At) && l.readsBack(d)
		})
	})
}

// readsBack reports whether the call can have shown whether a write happened.
func (l *lookup) readsBack(d *doubt) bool {
	write := &d.Case
	return l.Tool == write.ReadBackTool || l.ReadsBack == write.Tool || run.InCollection(l.Got, d.Path) ||
		write.ReadBackTool == "" && l.Names != "" && run.ReadsSameThing(l.Tool, l.Names, write.Tool, write.Arguments)
}
