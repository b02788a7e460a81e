package web

import (
	"net/http"
	"slices"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/retrylens/retrylens/internal/alert"
	"github.com/retrylens/retrylens/internal/scope"
	"github.com/retrylens/retrylens/templates"
)

func readSilence(c echo.Context) (draft alert.SilenceDraft, err error) {
	if isAPI(c) {
		err = readJSON(c, &draft)
		return draft, err
	}
	fields, err := readForm(c)
	return alert.SilenceDraft{
		TriggerID: fields.Get("trigger_id"), Scope: scope.Of(fields), Reason: fields.Get("reason"), For: fields.Get("for"),
	}, err
}

func (s *server) addSilence(c echo.Context) error {
	ctx := c.Request().Context()
	draft, err := readSilence(c)
	if err != nil {
		return err
	}
	triggers, err := s.Store.Triggers(ctx)
	if err != nil {
		return err
	}
	silence, err := draft.Parse(triggers, time.Now())
	if err != nil {
		return refusal(err)
	}
	silence.By = author(c)
	if err := s.Store.WriteSilence(ctx, silence); err != nil {
		return err
	}
	if isAPI(c) {
		return c.JSON(http.StatusCreated, silence)
	}
	return redirect(c, templates.Link(ctx, "/alerts"), "Silenced. Alerts are still listed here, but not sent.")
}

func (s *server) endSilence(c echo.Context) error {
	ctx := c.Request().Context()
	silences, err := s.Reader.Silences(ctx)
	if err != nil {
		return err
	}
	at := slices.IndexFunc(silences, func(s alert.Silence) bool { return s.ID == c.Param("id") })
	if at < 0 {
		return failf(http.StatusNotFound, "No silence in force has this id. It may have ended already.")
	}
	silences[at].Until, silences[at].By = time.Now(), author(c)
	if err := s.Store.WriteSilence(ctx, silences[at]); err != nil {
		return err
	}
	if isAPI(c) {
		return c.NoContent(http.StatusNoContent)
	}
	return redirect(c, templates.Link(ctx, "/alerts"), "The silence has ended.")
}

func (s *server) apiSilences(c echo.Context) error {
	silences, err := s.Reader.Silences(c.Request().Context())
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, map[string]any{"silences": silences})
}
