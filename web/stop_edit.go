package web

import (
	"errors"
	"net/http"
	"net/url"

	"github.com/labstack/echo/v4"

	"github.com/retrylens/retrylens/internal/enforce"
	"github.com/retrylens/retrylens/query"
	"github.com/retrylens/retrylens/templates"
)

func subjectOf(fields url.Values) enforce.Subject {
	return enforce.Subject{Run: fields.Get("run"), Task: fields.Get("task"), Service: fields.Get("service")}
}

// newStop asks before it stops, so that a link in a message, or a mail scanner that follows it, changes nothing.
func (s *server) newStop(c echo.Context) (err error) {
	ctx, d := unscoped(c), templates.NewStopData{}
	if d.Subject, err = subjectOf(c.QueryParams()).Clean(); err != nil {
		return failf(http.StatusBadRequest, "This link does not say what to stop: %v.", err)
	}
	if d.Reach, err = s.Reader.ReachOf(ctx, d.Subject); err != nil {
		return err
	}
	if d.Subject.Run != "" {
		if d.Places, err = s.Reader.Places(ctx, []string{d.Subject.Run}); err != nil {
			return err
		}
	}
	return render(c, templates.NewStop(d))
}

func readStop(c echo.Context) (stop enforce.Stop, err error) {
	var draft struct {
		enforce.Subject
		Reason string `json:"reason"`
	}
	if isAPI(c) {
		err = readJSON(c, &draft)
	} else {
		var fields url.Values
		fields, err = readForm(c)
		draft.Subject, draft.Reason = subjectOf(fields), fields.Get("reason")
	}
	if err != nil {
		return stop, err
	}
	if stop.Subject, err = draft.Clean(); err != nil {
		return stop, failf(http.StatusBadRequest, "Nothing was stopped: %v.", err)
	}
	if stop.Reason, err = enforce.CleanReason(draft.Reason); err != nil {
		return stop, failf(http.StatusBadRequest, "reason: %v.", err)
	}
	stop.By = author(c)
	return stop, nil
}

func (s *server) addStop(c echo.Context) error {
	ctx := c.Request().Context()
	stop, err := readStop(c)
	if err != nil {
		return err
	}
	stop, isNew, err := s.Keeper.Stop(ctx, stop)
	switch {
	case err != nil:
		return err
	case isAPI(c) && isNew:
		return c.JSON(http.StatusCreated, stop)
	case isAPI(c):
		return c.JSON(http.StatusOK, stop)
	case isNew:
		return redirect(c, templates.Link(ctx, "/stops"), "Stopped. Its model requests are refused within five seconds.")
	}
	return redirect(c, templates.Link(ctx, "/stops"), "It was stopped already, and that stop stands.")
}

func (s *server) liftStop(c echo.Context) error {
	ctx := c.Request().Context()
	switch err := s.Keeper.Lift(ctx, c.Param("id"), author(c)); {
	case errors.Is(err, query.ErrNotFound):
		return failf(http.StatusNotFound, "No stop in force has this id. It may have been lifted already.")
	case err != nil:
		return err
	case isAPI(c):
		return c.NoContent(http.StatusNoContent)
	}
	return redirect(c, templates.Link(ctx, "/stops"), "The stop is lifted.")
}
