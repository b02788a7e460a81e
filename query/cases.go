package query

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/retrylens/retrylens/internal/cases"
	"github.com/retrylens/retrylens/internal/run"
	"github.com/retrylens/retrylens/internal/scope"
)

// Case is a case as it stands. The JSON names are those of the API.
type Case struct {
	cases.Record
	State cases.State `json:"state"`
	// ByPerson is false where State is Automatic, the state that evidence and tool table alone give.
	ByPerson  bool        `json:"by_person"`
	Automatic cases.State `json:"automatic_state"`
	// Grown marks a decided case that later evidence shows may have happened more often.
	Grown bool `json:"grown,omitempty"`
	// Opened is when an audit first found the case. It never changes.
	Opened  time.Time `json:"opened"`
	Version string    `json:"version"`
	// Decision is the newest one, or nil.
	Decision *cases.Decision `json:"decision,omitempty"`
}

// The values of CaseFilter.State that are no state.
const (
	AllCases    = "all"
	ClosedCases = "closed"
	// QueuedCases wait for a person: the open ones, and the decided ones that have grown since.
	QueuedCases = "queued"
)

// The values that the fields of CaseFilter take.
var (
	CaseStates = append(append([]cases.State{}, cases.Decidable...), cases.Withdrawn, QueuedCases, ClosedCases, AllCases)
	CaseSteps  = []run.Step{run.BlindRetry, run.Stopped, run.ReadBack, run.SameKey, run.Repeated}
	CaseKinds  = []run.CaseKind{run.UnknownWriteCase, run.FailedCompensationCase, run.DuplicateWriteCase}
	CaseDrills = []string{"only", "none"}
)

const caseIsQueued = "(state = 'open' OR grown)"

// Queued reports whether the case waits for a person.
func (c *Case) Queued() bool { return c.State == cases.Open || c.Grown }

// Cursor makes a list go on after the case, whether or not that is in it.
func (c *Case) Cursor() string { return cursorAt(c.At, c.ID) }

// Handoff is plain text for whoever takes over, with what has been settled.
func (c *Case) Handoff() string {
	standing := cases.Standing{State: c.State, Grown: c.Grown}
	if c.ByPerson {
		standing.Decision = c.Decision
	}
	return c.HandoffAs(standing)
}

// CaseFilter picks cases. A case must meet every field that is set.
type CaseFilter struct {
	// State picks all but withdrawn cases when it is empty.
	State                                   string
	Service, Tool, Step, Kind, Outcome, Run string
	Drills                                  string
	// Search is a case's id, a run's id, or part of a business reference.
	Search string
	// At applies to the time of the write, and Opened to when the case was found.
	At, Opened Range
}

func (f CaseFilter) where() (*where, error) {
	w := &where{}
	switch f.State {
	case "":
		w.add("state != 'withdrawn'")
	case ClosedCases:
		w.add("state != 'open'")
	case QueuedCases:
		w.add(caseIsQueued)
	case AllCases:
	default:
		w.add("state = ?", f.State)
	}
	w.addIfSet("service = ?", f.Service)
	w.addIfSet("tool = ?", f.Tool)
	w.addIfSet("step = ?", f.Step)
	w.addIfSet("kind = ?", f.Kind)
	w.addIfSet("outcome = ?", f.Outcome)
	w.addIfSet("run_id = lower(?)", f.Run)
	w.addIfSet("(drill != '') = (? = 'only')", f.Drills)
	if f.Search != "" {
		w.add("lower(?) IN (id, run_id) OR positionCaseInsensitiveUTF8(reference, ?) > 0", f.Search, f.Search)
	}
	w.within("at", f.At)
	w.within("opened", f.Opened)
	return w, cmp.Or(oneOf("state", f.State, CaseStates), oneOf("step", f.Step, CaseSteps), oneOf("kind", f.Kind, CaseKinds),
		oneOf("outcome", f.Outcome, Outcomes), oneOf("drills", f.Drills, CaseDrills))
}

// CaseList is one page of cases. Next is empty on the last.
type CaseList struct {
	Cases []Case
	Next  string
}

// Cases returns one page of the cases that meet f, by the time of the write. p.Sort is not used.
func (r *Reader) Cases(ctx context.Context, f CaseFilter, p Paging) (CaseList, error) {
	w, err := f.where()
	if err = cmp.Or(err, oneOf("order", p.Order, []string{"asc", "desc"})); err != nil {
		return CaseList{}, err
	}
	w.in(scope.Apply(ctx), caseScope)
	order, beyond := "DESC", "<"
	if p.Order == "asc" {
		order, beyond = "ASC", ">"
	}
	if err := w.past("at", beyond, p.Cursor); err != nil {
		return CaseList{}, err
	}
	// The inner query sorts a few narrow columns; only the page's rows are read in full.
	orderBy := " ORDER BY at " + order + ", id " + order
	found, err := r.cases(ctx, "WHERE id IN (SELECT id FROM case_states"+w.String()+orderBy+" LIMIT ?)"+orderBy, append(w.args, p.Limit+1)...)
	var list CaseList
	list.Cases, list.Next = pageOf(found, p.Limit, func(c *Case) (time.Time, string) { return c.At, c.ID })
	return list, err
}

func (r *Reader) cases(ctx context.Context, clauses string, args ...any) ([]Case, error) {
	type row struct {
		Case
		record    []byte
		decisions uint32
		decision  cases.Decision
	}
	rows, err := collect(ctx, r, `SELECT record, state, toBool(by_person), automatic, toBool(grown), opened, version,
			decisions, decided_state, decided_note, decided_by, decided_at FROM case_states `+clauses, args, func(r *row) []any {
		return []any{
			&r.record, (*string)(&r.State), &r.ByPerson, (*string)(&r.Automatic), &r.Grown, &r.Opened, &r.Version,
			&r.decisions, (*string)(&r.decision.State), &r.decision.Note, &r.decision.By, &r.decision.At,
		}
	})
	if err != nil {
		return nil, fmt.Errorf("read cases: %w", err)
	}
	found := make([]Case, len(rows))
	for i := range rows {
		row := &rows[i]
		if err := json.Unmarshal(row.record, &row.Record); err != nil {
			return nil, fmt.Errorf("decode case: %w", err)
		}
		if found[i] = row.Case; row.decisions > 0 {
			found[i].Decision = &row.decision
		}
	}
	return found, nil
}

// CaseDetail is a case with its decisions, oldest first.
type CaseDetail struct {
	Case
	History []cases.Decision `json:"history"`
}

// Case returns the case with that id, or ErrNotFound.
func (r *Reader) Case(ctx context.Context, id string) (*CaseDetail, error) {
	found, err := r.cases(ctx, "WHERE id = ?", id)
	if err != nil || len(found) == 0 {
		return nil, cmp.Or(err, ErrNotFound)
	}
	history, err := collect(ctx, r, `SELECT state, note, author, at FROM case_history WHERE case_id = ? ORDER BY number`,
		[]any{id}, func(d *cases.Decision) []any { return []any{(*string)(&d.State), &d.Note, &d.By, &d.At} })
	if err != nil {
		return nil, fmt.Errorf("read decisions: %w", err)
	}
	return &CaseDetail{found[0], history}, nil
}

// CaseTally counts cases.
type CaseTally struct {
	Open, Closed int64
	// Grown counts the closed cases that wait for a person again.
	Grown int64
	// MaybeRepeated counts the open cases that may have happened more than once.
	MaybeRepeated int64
	// Oldest is the time of the oldest open case's write.
	Oldest time.Time
	// Services and Tools hold up to 500 names each, for filters.
	Services, Tools []string
}

// CaseTally counts the cases of the context's scope.
func (r *Reader) CaseTally(ctx context.Context) (CaseTally, error) {
	w := &where{}
	w.in(scope.Apply(ctx), caseScope)
	rows, err := collect(ctx, r, `SELECT toInt64(countIf(state = 'open')), toInt64(countIf(state != 'open')), toInt64(countIf(grown)),
			toInt64(countIf(state = 'open' AND at_most > 1)), minIf(at, state = 'open'),
			arraySort(groupUniqArray(500)(toString(service))), arraySort(groupUniqArray(500)(toString(tool))) FROM case_states`+w.String(),
		w.args, func(t *CaseTally) []any {
			return []any{&t.Open, &t.Closed, &t.Grown, &t.MaybeRepeated, &t.Oldest, &t.Services, &t.Tools}
		})
	if err != nil {
		return CaseTally{}, fmt.Errorf("count cases: %w", err)
	}
	return rows[0], nil
}
