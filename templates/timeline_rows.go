package templates

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/retrylens/retrylens/internal/run"
	"github.com/retrylens/retrylens/query"
)

const (
	rowsPerPage     = 200
	attemptsPerPage = 250
	// openCalls is how many of a page's most retried calls start open.
	openCalls = 2
)

// RunView is a run and the part of its timeline to show.
type RunView struct {
	Run *run.Run
	// Page counts from 1. Focus, a call's position from 1, opens that call and picks its page.
	Page, Focus int
	// Loop is the position, from 1, of a loop to unfold. So is one that holds Focus.
	Loop int
	// TroubleOnly leaves out the calls that succeeded at once.
	TroubleOnly bool
	// Cases are the first of the run's, as they stand now.
	Cases query.CaseList
	// Deprecated: A finding says itself whether it is muted.
	Mutes run.Mutes
}

func (v RunView) flagged() []run.Finding { return flagged(v.Run.Findings) }

// timelineRow is a call, by its position from 1, a skipped try, a block, a breaker's change of state,
// or the heading of a pass or a loop, by its position from 1.
type timelineRow struct {
	at               time.Time
	call, pass, loop int
	skipped          *run.Skipped
	block            *run.Block
	breaker          *run.BreakerEvent
	open             bool
}

// timelinePage is the rows of one page.
type timelinePage struct {
	rows          []timelineRow
	number, total int
	// rules holds the findings about each call.
	rules map[int][]run.Finding
}

func (v RunView) timeline() timelinePage {
	page := timelinePage{number: v.Page, rules: map[int][]run.Finding{}}
	for _, f := range v.flagged() {
		page.rules[f.Call] = append(page.rules[f.Call], f)
	}
	rows := v.rows(page.rules)
	if i := slices.IndexFunc(rows, func(r timelineRow) bool { return r.call > 0 && r.call == v.Focus }); i >= 0 {
		page.number, rows[i].open = i/rowsPerPage+1, true
	}
	page.total = len(rows)
	page.rows, page.number = pageOf(rows, page.number, rowsPerPage)

	var retried []*timelineRow
	for i, row := range page.rows {
		if row.call > 0 && v.Run.Calls[row.call-1].Retries() > 0 {
			retried = append(retried, &page.rows[i])
		}
	}
	slices.SortStableFunc(retried, func(a, b *timelineRow) int {
		return cmp.Compare(v.Run.Calls[b.call-1].Retries(), v.Run.Calls[a.call-1].Retries())
	})
	for _, row := range retried[:min(len(retried), openCalls)] {
		row.open = true
	}
	return page
}

// unfolded is the position of the loop whose calls have rows of their own, or 0.
func (v RunView) unfolded() int {
	if v.Focus > 0 && v.Focus <= len(v.Run.Calls) && v.Run.Calls[v.Focus-1].Loop > 0 {
		return v.Run.Calls[v.Focus-1].Loop
	}
	return v.Loop
}

func (v RunView) rows(findings map[int][]run.Finding) []timelineRow {
	var rows []timelineRow
	// Headings come first, so that each stays above a call that starts with it.
	for i := range v.Run.Passes {
		rows = append(rows, timelineRow{at: v.Run.Passes[i].Start, pass: i + 1})
	}
	for i := range v.Run.Loops {
		rows = append(rows, timelineRow{at: v.Run.Loops[i].Start, loop: i + 1, open: v.unfolded() == i+1})
	}
	for i := range v.Run.Blocks {
		rows = append(rows, timelineRow{at: v.Run.Blocks[i].First, block: &v.Run.Blocks[i]})
	}
	for i := range v.Run.Calls {
		call := &v.Run.Calls[i]
		troubled := call.Retries() > 0 || call.Failure != ""
		if call.Loop > 0 && call.Loop != v.unfolded() && !troubled {
			continue
		}
		if !v.TroubleOnly || troubled || call.Redone || call.Loop > 0 || refusalOf(call) != nil || len(findings[i+1]) > 0 {
			rows = append(rows, timelineRow{at: call.Start, call: i + 1})
		}
	}
	for i := range v.Run.BreakerEvents {
		// A rejection is already there as a skipped try.
		if event := &v.Run.BreakerEvents[i]; event.Change != run.BreakerRejected {
			rows = append(rows, timelineRow{at: event.At, breaker: event})
		}
	}
	for i := range v.Run.Skipped {
		rows = append(rows, timelineRow{at: v.Run.Skipped[i].At, skipped: &v.Run.Skipped[i]})
	}
	slices.SortStableFunc(rows, func(a, b timelineRow) int { return a.at.Compare(b.at) })
	return rows
}

// pageOf returns the wanted page of items, or the nearest that exists, and its number.
func pageOf[T any](items []T, wanted, size int) ([]T, int) {
	number := max(1, min(wanted, (len(items)+size-1)/size))
	return items[(number-1)*size : min(len(items), number*size)], number
}

func runPath(id string) string { return "/runs/" + id }

func callPath(r *run.Run, position int) string {
	return runPath(r.ID) + "/calls/" + strconv.Itoa(position)
}

// callLink opens a run's page at the call with that position, from 1.
func callLink(ctx context.Context, runID string, position int) string {
	return Link(ctx, runPath(runID), "call", strconv.Itoa(position)) + "#call-" + strconv.Itoa(position)
}

func attemptLink(ctx context.Context, r *run.Run, position, index int) string {
	return Link(ctx, callPath(r, position)+"/attempts/"+strconv.Itoa(index+1))
}
