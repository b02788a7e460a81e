package web

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/retrylens/retrylens/query"
	"github.com/retrylens/retrylens/templates"
)

// failf is an error whose text the user sees, as a page or as the API's {"error": ...}.
func failf(status int, format string, args ...any) error {
	return echo.NewHTTPError(status, fmt.Sprintf(format, args...))
}

func panicError(_ echo.Context, err error, stack []byte) error {
	return fmt.Errorf("panic: %w\n%s", err, stack)
}

func isAPI(c echo.Context) bool {
	return strings.HasPrefix(c.Request().URL.Path, "/api/") || c.Request().URL.Path == mcpPath
}

func (s *server) showError(err error, c echo.Context) {
	if c.Request().Context().Err() != nil {
		return // the client left
	}
	status, message := explain(err)
	if status >= http.StatusInternalServerError {
		s.Log.Error("request failed", "route", c.Path(), "error", err)
	}
	if c.Response().Committed {
		// A download that broke halfway must not look complete.
		panic(http.ErrAbortHandler)
	}
	switch refusal := view(c).Refusal; {
	case isAPI(c):
		err = c.JSON(status, map[string]string{"error": message})
	case wantsFragment(c):
		err = renderStatus(c, status, templates.Problem(status, message))
	case refusal != nil:
		// Where it is the form's page that fails, the refusal is still the news.
		if isChange(c) || refusal.Status == http.StatusOK {
			refusal.Status, refusal.Problem = status, message
		}
		err = render(c, templates.RefusalPage(refusal))
	default:
		err = renderStatus(c, status, templates.ProblemPage(status, message, c.Request().Method == http.MethodGet))
	}
	if err != nil {
		s.Log.Debug("cannot send an error", "error", err)
	}
}

// explain gives the status of err and what the user may be told of it.
func explain(err error) (status int, message string) {
	var (
		tooLarge *http.MaxBytesError
		invalid  query.InvalidError
		failure  *echo.HTTPError
		network  net.Error
	)
	switch {
	case errors.As(err, &tooLarge):
		return http.StatusRequestEntityTooLarge, fmt.Sprintf("The request is over the limit of %d MiB.", tooLarge.Limit>>20)
	case errors.As(err, &invalid):
		return http.StatusBadRequest, invalid.Error()
	case errors.Is(err, echo.ErrNotFound), errors.Is(err, query.ErrNotFound):
		return http.StatusNotFound, "There is nothing at this address."
	case errors.As(err, &failure):
		return failure.Code, fmt.Sprint(failure.Message)
	case errors.As(err, &network), errors.Is(err, io.EOF):
		return http.StatusServiceUnavailable, "ClickHouse does not answer. Try again in a moment."
	}
	return http.StatusInternalServerError, "This request failed. The server's log has the cause."
}
