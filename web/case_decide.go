package web

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/retrylens/retrylens/internal/cases"
	"github.com/retrylens/retrylens/internal/format"
	"github.com/retrylens/retrylens/internal/store"
	"github.com/retrylens/retrylens/templates"
)

// longestID keeps a query on a thousand ids below ClickHouse's limit on its size.
const longestID = 64

// decide checks and records a decision. What the user can put right is an *echo.HTTPError.
func (s *server) decide(c echo.Context, seen []cases.Seen, state cases.State, note string) error {
	switch {
	case len(seen) == 0:
		return failf(http.StatusBadRequest, "Choose at least one case.")
	case len(seen) > mostCasesAtOnce:
		return failf(http.StatusBadRequest, "Decide at most %d cases at once.", mostCasesAtOnce)
	case slices.ContainsFunc(seen, func(c cases.Seen) bool { return len(c.ID) > longestID }):
		return failf(http.StatusNotFound, "No case has so long an id.")
	case !slices.Contains(cases.Decidable, state):
		return failf(http.StatusBadRequest, "state: %q is not one of %v.", state, cases.Decidable)
	}
	note, err := typedText("note", note)
	if err != nil {
		return err
	}
	err = s.Store.Decide(c.Request().Context(), seen, cases.Decision{State: state, Note: note, By: author(c)})
	if id, ok := errors.AsType[store.NoCaseError](err); ok {
		return failf(http.StatusNotFound, "No case has the id %q, so nothing was saved.", string(id))
	}
	if stale, ok := errors.AsType[*store.StaleError](err); ok {
		return failf(http.StatusConflict, "%s", s.staleMessage(c, stale, len(seen)))
	}
	return err
}

func (s *server) staleMessage(c echo.Context, stale *store.StaleError, chosen int) string {
	if chosen == 1 {
		return "This case changed since you loaded it: someone decided it, or new evidence arrived. " +
			"Your decision was not saved. Check how it stands now, and decide again."
	}
	const named = 5
	saved := "Nothing was saved."
	if stale.Decided > 0 {
		saved = "Your decision was saved for " + format.Plural(stale.Decided, "other case") + " only."
	}
	names := slices.Clone(stale.IDs[:min(len(stale.IDs), named)])
	for i, id := range names {
		// A program knows a case by its id, and a person by its write.
		if found, err := s.Reader.Case(c.Request().Context(), id); err == nil && !isAPI(c) {
			names[i] = found.Tool + " " + cmp.Or(found.Reference, found.At.In(view(c).Zone).Format("of 2 Jan 15:04:05"))
		}
	}
	return fmt.Sprintf("%d of the %d cases changed since you loaded them (%s): someone decided them, or new evidence arrived. %s Check them, and decide again.",
		len(stale.IDs), chosen, strings.Join(names, ", "), saved)
}

// decideByForm records a form's decision and goes on to page.
func (s *server) decideByForm(c echo.Context, page string) error {
	fields, err := readForm(c)
	if err != nil {
		return err
	}
	var seen []cases.Seen
	for _, value := range fields["case"] {
		id, version, _ := strings.Cut(value, ":")
		seen = append(seen, cases.Seen{ID: id, Version: version})
	}
	ctx, state := c.Request().Context(), cases.State(fields.Get("state"))
	if err := s.decide(c, seen, state, fields.Get("note")); err != nil {
		return err
	}
	view(c).Path = page
	decided := " set to “" + templates.StateLabel(state) + "”."
	if fields.Get("next") != "" && c.Param("id") != "" {
		return s.openNextCase(c, "The previous case was"+decided)
	}
	return redirect(c, templates.Here(ctx), format.Plural(len(seen), "case")+decided)
}

// openNextCase asks the queue as it is now, since others decide cases while a page stands open.
func (s *server) openNextCase(c echo.Context, done string) error {
	var next string
	decided, err := s.loadCase(c)
	if err == nil {
		next, err = s.nextCase(c, &decided.Case)
	}
	switch v := view(c); {
	case err != nil:
		// The decision is saved, so this must not read as a refusal.
		s.Log.Error("the next case could not be found", "error", err)
	case next == "":
		v.Path, done = "/cases", done+" No other is waiting."
	default:
		v.Path, done = templates.CasePath(next), done+" This is the next."
	}
	return redirect(c, templates.Here(c.Request().Context()), done)
}

func (s *server) decideCase(c echo.Context) error {
	return s.decideByForm(c, templates.CasePath(c.Param("id")))
}

func (s *server) decideCases(c echo.Context) error { return s.decideByForm(c, "/cases") }

func (s *server) apiDecideCase(c echo.Context) error {
	var body struct {
		State   cases.State `json:"state"`
		Note    string      `json:"note"`
		Version string      `json:"version"`
	}
	if err := readJSON(c, &body); err != nil {
		return err
	}
	if err := s.decide(c, []cases.Seen{{ID: c.Param("id"), Version: body.Version}}, body.State, body.Note); err != nil {
		return err
	}
	return s.apiCase(c)
}

func (s *server) apiDecideCases(c echo.Context) error {
	var body struct {
		Cases []cases.Seen `json:"cases"`
		State cases.State  `json:"state"`
		Note  string       `json:"note"`
	}
	if err := readJSON(c, &body); err != nil {
		return err
	}
	if err := s.decide(c, body.Cases, body.State, body.Note); err != nil {
		return err
	}
	return c.NoContent(http.StatusNoContent)
}
