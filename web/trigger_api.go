package web

import (
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/retrylens/retrylens/internal/alert"
	"github.com/retrylens/retrylens/internal/alert/notifier"
	"github.com/retrylens/retrylens/query"
)

// The API has budgets under this path, and watches under another, with the same handlers.
const budgetsPath = "/api/v1/budgets"

var errNoTrigger = failf(http.StatusNotFound, "No budget or watch here has this id. It may have been removed.")

func asksForBudgets(c echo.Context) bool { return strings.HasPrefix(c.Path(), budgetsPath) }

// refusal gives a status to what is wrong with a draft.
func refusal(err error) error {
	if invalid, ok := errors.AsType[*alert.Invalid](err); ok {
		return failf(http.StatusBadRequest, "%v", invalid)
	}
	if errors.Is(err, notifier.ErrInConfig) {
		return failf(http.StatusConflict, "This is declared in the config file. Change it there.")
	}
	return err
}

func (s *server) loadTrigger(c echo.Context) (*alert.Trigger, error) {
	triggers, err := s.Store.Triggers(c.Request().Context())
	if err != nil {
		return nil, err
	}
	t := alert.Find(triggers, c.Param("id"))
	if t == nil || isAPI(c) && t.IsBudget() != asksForBudgets(c) {
		return nil, errNoTrigger
	}
	return t, nil
}

func triggerSubject(c echo.Context) subject { return subject{"budget or watch", c.Param("id")} }

func (s *server) storeTrigger(c echo.Context, draft *alert.Draft) (saved alert.Trigger, err error) {
	save := func() error {
		saved, err = s.Notifier.Save(c.Request().Context(), c.Param("id"), draft, author(c))
		if errors.Is(err, query.ErrNotFound) {
			return errNoTrigger
		}
		return refusal(err)
	}
	if c.Param("id") == "" {
		err = save()
	} else {
		err = s.inTurn(c, triggerSubject(c), save)
	}
	return saved, err
}

func (s *server) apiTriggers(c echo.Context) error {
	triggers, err := s.Store.Triggers(c.Request().Context())
	if err != nil {
		return err
	}
	triggers = slices.DeleteFunc(triggers, func(t alert.Trigger) bool { return t.IsBudget() != asksForBudgets(c) })
	return c.JSON(http.StatusOK, map[string]any{strings.TrimPrefix(c.Path(), "/api/v1/"): triggers})
}

func (s *server) apiTrigger(c echo.Context) error {
	if err := s.tag(c, triggerSubject(c)); err != nil {
		return err
	}
	t, err := s.loadTrigger(c)
	if err != nil {
		return err
	}
	history, err := s.Reader.TriggerHistory(c.Request().Context(), t.ID)
	if err != nil {
		return err
	}
	enforced, err := s.Reader.Enforced(unscoped(c), []string{t.ID}, timeRange(c))
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, struct {
		*alert.Trigger
		History  []query.TriggerChange `json:"history"`
		Enforced []query.Enforced      `json:"enforced,omitempty"`
	}{t, history, enforced[t.ID]})
}

func (s *server) apiSaveTrigger(c echo.Context) error {
	var draft alert.Draft
	if asksForBudgets(c) {
		draft.Event = alert.BudgetExceeded
	}
	if err := readJSON(c, &draft); err != nil {
		return err
	}
	if (draft.Event == alert.BudgetExceeded) != asksForBudgets(c) {
		return failf(http.StatusBadRequest, "event: budgets go to %s, and watches for other events to /api/v1/watches.", budgetsPath)
	}
	status := http.StatusCreated
	if c.Param("id") != "" {
		if _, err := s.loadTrigger(c); err != nil {
			return err
		}
		status = http.StatusOK
	}
	saved, err := s.storeTrigger(c, &draft)
	if err != nil {
		return err
	}
	return c.JSON(status, saved)
}
