package rule

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/retrylens/retrylens/internal/run"
)

var badArgumentsRepeated = &Rule{
	ID:       "bad-arguments-repeated",
	Title:    "Malformed tool calls kept coming",
	Severity: run.Warning,
	Explanation: "The model sent a tool arguments that were refused before it ran: in three turns, or the same ones " +
		"twice, or without being told what was wrong. One or two corrections after a clear message are normal.",
	Fix: "Return the validation message with the field and the expected form, put an example in the tool's " +
		"description, and stop after two or three corrections.",
	check: checkBadArguments,
}

func checkBadArguments(audited *run.Run) (findings []run.Finding) {
	var tools []run.Target
	refused := map[run.Target][]run.Skipped{}
	for _, skipped := range audited.Skipped {
		if skipped.Reason == run.BadArguments {
			if refused[skipped.Target] == nil {
				tools = append(tools, skipped.Target)
			}
			refused[skipped.Target] = append(refused[skipped.Target], skipped)
		}
	}
	for _, tool := range tools {
		if found := judgeRefusals(audited, refused[tool]); found != nil {
			found.Target = tool
			findings = append(findings, *found)
		}
	}
	return findings
}

func judgeRefusals(audited *run.Run, refusals []run.Skipped) *run.Finding {
	const tooManyTurns = 3
	found := &run.Finding{}
	turnOfArguments := map[string]int{}
	var turns []int
	var repeated, untold bool
	for _, refusal := range refusals {
		turn := turnBefore(audited, refusal.At)
		if earlier, ok := turnOfArguments[refusal.ArgumentsHash]; ok && earlier != turn && refusal.ArgumentsHash != "" {
			repeated = true
		}
		turnOfArguments[refusal.ArgumentsHash] = turn
		untold = untold || refusal.Told != nil && refusal.Told.ToModel && saysNothing(refusal.Told.Text)
		found.SpanIDs = append(found.SpanIDs, refusal.SpanIDs...)
		turns = append(turns, turn)
	}
	turns = slices.Compact(turns)
	name := refusals[0].Target.Name
	switch {
	case untold:
		found.Message = fmt.Sprintf("The model's arguments for %s were refused, and it was not told what was wrong.", name)
	case repeated:
		found.Message = fmt.Sprintf("The model sent %s the same refused arguments again.", name)
	case len(turns) >= tooManyTurns:
		found.Message = fmt.Sprintf("The model's arguments for %s were refused in %d turns.", name, len(turns))
	default:
		return nil
	}
	for _, turn := range turns {
		if turn >= 0 {
			call := &audited.Calls[turn]
			found.WastedUSD, found.WastedTime = found.WastedUSD.Add(call.CostUSD), found.WastedTime+call.End.Sub(call.Start)
			found.WastedAttempts++
		}
	}
	return found
}

// turnBefore returns the index of the last model call that began before a time, or -1.
func turnBefore(audited *run.Run, at time.Time) int {
	end, _ := slices.BinarySearchFunc(audited.Calls, at, func(call run.Call, at time.Time) int { return call.Start.Compare(at) })
	for i := end - 1; i >= max(0, end-horizon); i-- {
		if audited.Calls[i].Target.Kind == run.ModelTarget {
			return i
		}
	}
	return -1
}

// saysNothing reports whether a message consists only of words that fit any error.
func saysNothing(message string) bool {
	generic := strings.Fields("an a the error errors occurred while running calling tool call please try again failed " +
		"failure invalid bad input arguments request something went wrong internal unknown")
	for _, word := range strings.FieldsFunc(strings.ToLower(message), func(r rune) bool { return strings.ContainsRune(" \n.,:;!{}\"", r) }) {
		if !slices.Contains(generic, word) {
			return false
		}
	}
	return true
}
