package rule

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/zeebo/xxh3"

	"github.com/retrylens/retrylens/internal/run"
)

var duplicateWrite = &Rule{
	ID:       "duplicate-write",
	Title:    "The same write succeeded twice",
	Severity: run.Critical,
	Explanation: "A write succeeded again with the same arguments, with no failure, compensation or shared idempotency " +
		"key between: in a run, in a task, or under one declared business reference in a service within a day. For an " +
		"undeclared tool it is inferred, and needs a POST that answered 201 or a name that says it writes. It is also " +
		"inferred when only the wording of an argument differs, under one reference or in a job that was started over. " +
		"It opens a case, unless it rests on the tool's name alone or on reworded arguments.",
	Fix: "Give the write an idempotency key made from its business reference. Keep writes out of steps that are " +
		"retried as a whole, and tell the model plainly when a write is done.",
	check: func(audited *run.Run) (findings []run.Finding) {
		for _, d := range duplicatesIn(audited) {
			findings = append(findings, d.finding(audited))
		}
		return findings
	},
}

// A Write is a successful call of a write, as far as is needed to tell whether another repeats it.
type Write struct {
	// Call is the position in Run.Calls, from 1.
	Call          int    `json:"call"`
	ArgumentsHash string `json:"arguments,omitempty"`
	// Gist is a fingerprint of the tool, its reference, and those of its arguments that are not prose.
	Gist    string `json:"gist"`
	KeyHash string `json:"key,omitempty"`
	// Referenced marks a write with a declared business reference, and Identified one whose arguments name a thing.
	Referenced bool `json:"referenced,omitempty"`
	Identified bool `json:"identified,omitempty"`
	// Retried marks a write that followed a failure of its own, which other rules judge.
	Retried bool `json:"retried,omitempty"`
}

// WriteOf describes the call at an index, if it is a write that would do harm twice.
func WriteOf(audited *run.Run, index int) (Write, bool) {
	call := &audited.Calls[index]
	if call.Failure != "" || call.ArgumentsHash == "" && call.Reference == "" || !call.SurelyWrites() {
		return Write{}, false
	}
	last := call.Last()
	if last.Method == http.MethodPut || last.Method == http.MethodDelete || call.WritesByName && run.NamesASetting(call.Target.Name) {
		return Write{}, false
	}
	gist := call.ArgumentsHash
	if arguments := gjson.Parse(call.Arguments); arguments.IsObject() {
		gist = gistOf(arguments)
	}
	return Write{
		Call: index + 1, ArgumentsHash: call.ArgumentsHash, KeyHash: last.KeyHash, Retried: len(call.Attempts) > 1,
		Gist:       strconv.FormatUint(xxh3.HashString(call.Target.Name+"\x00"+call.Reference+"\x00"+gist), 16),
		Referenced: call.Reference != "", Identified: len(run.Identifiers(call.Arguments)) > 0,
	}, true
}

// gistOf leaves out what a model words differently each time, such as a refund's reason.
func gistOf(value gjson.Result) string {
	var parts []string
	switch {
	case value.IsObject():
		value.ForEach(func(name, member gjson.Result) bool {
			if gist := gistOf(member); gist != "" && !strings.Contains(strings.ToLower(name.Str), "idempoten") {
				parts = append(parts, name.Str+":"+gist)
			}
			return true
		})
		slices.Sort(parts)
	case value.IsArray():
		for _, item := range value.Array() {
			parts = append(parts, gistOf(item))
		}
	case value.Type == gjson.Number:
		return strconv.FormatFloat(value.Num, 'g', -1, 64)
	case !strings.Contains(value.String(), " "):
		return value.String()
	}
	return strings.Join(parts, ",")
}

// Repeats reports whether w does again what a write of the same gist did. startedOver says that the
// earlier one's pass was given up.
func (w Write) Repeats(earlier Write, startedOver bool) bool {
	if w.Retried || w.KeyHash != "" && w.KeyHash == earlier.KeyHash {
		return false
	}
	return !w.Rewords(earlier) || w.Referenced || startedOver && w.Identified
}

// Rewords reports whether two writes of one gist are not known to have the same arguments.
func (w Write) Rewords(earlier Write) bool {
	return w.ArgumentsHash == "" || w.ArgumentsHash != earlier.ArgumentsHash
}

// A Duplicate is a write with its repeats in one run.
type Duplicate struct {
	// Calls are positions in Run.Calls, from 1. The first is the original, unless that is in OtherRun.
	Calls    []int
	OtherRun string
	// Before counts the times that other runs had made the write.
	Before int
	// InTask is set when OtherRun is of the same task, and Reworded when the arguments differ in their wording.
	InTask, Reworded bool
}

func duplicatesIn(audited *run.Run) (duplicates []*Duplicate) {
	type standing struct {
		Write
		duplicate *Duplicate
	}
	// done holds each tool's writes by their gist, and by that with their arguments.
	done := map[string]map[[2]string]*standing{}
	for i := range audited.Calls {
		call := &audited.Calls[i]
		delete(done, call.Compensates)
		write, ok := WriteOf(audited, i)
		if !ok {
			continue
		}
		if done[call.Target.Name] == nil {
			done[call.Target.Name] = map[[2]string]*standing{}
		}
		writes, exact, alike := done[call.Target.Name], [2]string{write.Gist, write.ArgumentsHash}, [2]string{write.Gist}
		first := cmp.Or(writes[exact], writes[alike])
		if first == nil || !write.Repeats(first.Write, audited.Calls[first.Call-1].Redone && audited.Calls[first.Call-1].Pass != call.Pass) {
			writes[exact] = &standing{Write: write}
			writes[alike] = writes[exact]
			continue
		}
		if first.duplicate == nil {
			first.duplicate = &Duplicate{Calls: []int{first.Call}, Reworded: true}
			duplicates = append(duplicates, first.duplicate)
		}
		first.duplicate.Calls = append(first.duplicate.Calls, i+1)
		first.duplicate.Reworded = first.duplicate.Reworded && write.Rewords(first.Write)
	}
	return duplicates
}

// repeats returns the positions of the calls that should not have been made.
func (d *Duplicate) repeats() []int {
	if d.OtherRun != "" {
		return d.Calls
	}
	return d.Calls[1:]
}

func (d *Duplicate) finding(audited *run.Run) run.Finding {
	repeats := d.repeats()
	call := &audited.Calls[repeats[0]-1]
	found := run.Finding{Target: call.Target, Call: repeats[0], Grade: writeGrade(call), SpanIDs: d.spanIDs(audited), WastedAttempts: len(repeats)}
	for _, number := range repeats {
		found.WastedTime += audited.Calls[number-1].End.Sub(audited.Calls[number-1].Start)
	}
	how := "with the same arguments"
	if d.Reworded {
		how, found.Grade = "for "+call.ReferenceToLookUp()+", with no difference on record but in wording", run.GradeInferred
	}
	switch {
	case d.OtherRun == "":
		found.Message = fmt.Sprintf("%s succeeded %s %s.", call.Target.Name, times(len(d.Calls)), how)
	case d.InTask:
		found.Message = fmt.Sprintf("%s had succeeded in an earlier run of this task, and succeeded again %s.", call.Target.Name, how)
	default:
		found.Message = fmt.Sprintf("%s had succeeded in another run under the reference %s, and succeeded again %s.", call.Target.Name, call.Reference, how)
	}
	if d.OtherRun != "" {
		found.OtherRuns = []string{d.OtherRun}
		found.Fix = "A job can run more than once. Give the write an idempotency key made from its business reference, or look it up before sending it."
	}
	if call.WritesByName {
		found.Message += " The tool is undeclared, and counts as a write for its name."
	}
	return found
}

func (d *Duplicate) spanIDs(audited *run.Run) (ids []string) {
	for _, number := range d.Calls {
		ids = append(ids, audited.Calls[number-1].Last().SpanIDs...)
	}
	return ids
}

// open appends the duplicate's case to cases, if it is proven.
func (d *Duplicate) open(audited *run.Run, cases []run.Case) []run.Case {
	repeats := d.repeats()
	call := &audited.Calls[repeats[0]-1]
	if call.WritesByName || d.Reworded {
		return cases
	}
	made := len(d.Calls) + d.Before
	opened := run.Case{
		ID:   run.CaseID(audited.ID + "\x00duplicate\x00" + call.Target.Name + "\x00" + call.Reference + "\x00" + call.ArgumentsHash),
		Kind: run.DuplicateWriteCase, Tool: call.Target.Name, Call: repeats[0], At: call.Start,
		Arguments: call.Arguments, ArgumentsHash: call.ArgumentsHash, Undeclared: call.Effect == run.Undeclared,
		Cause: "sent again after it had succeeded", Step: run.Repeated, AtLeast: made, AtMost: made,
		Reference: call.ReferenceToLookUp(), FirstIn: d.OtherRun, SpanIDs: d.spanIDs(audited),
	}
	// One write has one case in a run, however its repeats were found.
	for i := len(cases) - 1; i >= max(0, len(cases)-horizon); i-- {
		if known := &cases[i]; known.Kind == opened.Kind && known.Tool == opened.Tool &&
			known.ArgumentsHash == opened.ArgumentsHash && known.Reference == opened.Reference {
			known.AtLeast, known.AtMost, known.FirstIn = known.AtLeast+made-1, known.AtMost+made-1, cmp.Or(known.FirstIn, d.OtherRun)
			return cases
		}
	}
	return append(cases, opened)
}

// DuplicateCases opens a case for each write that a run is proven to have made twice.
func DuplicateCases(audited *run.Run) (cases []run.Case) {
	for _, d := range duplicatesIn(audited) {
		cases = d.open(audited, cases)
	}
	return cases
}

// AddDuplicate adds to a run the finding and the case for its repeat of another run's write.
func AddDuplicate(audited *run.Run, d Duplicate) {
	audited.Findings = append(audited.Findings, duplicateWrite.Complete(d.finding(audited)))
	audited.Cases = d.open(audited, audited.Cases)
}
