package web

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/retrylens/retrylens/internal/format"
	"github.com/retrylens/retrylens/internal/store"
	"github.com/retrylens/retrylens/templates"
)

// A subject names one thing that people change: its kind, and then what tells it from others.
type subject []string

func (s subject) name() string { return fmt.Sprintf("subject %q", []string(s)) }

// inTurn makes one change of a subject at a time, among all replicas. It refuses one that was
// decided on an older state: a form from before the last change, or a request whose If-Match is.
func (s *server) inTurn(c echo.Context, of subject, change func() error) error {
	claim, err := s.Store.Claim(c.Request().Context(), of.name(), author(c))
	if err != nil {
		return err
	}
	return settle(c, claim, func() ([]byte, error) {
		if err := refuseStale(c, of[0], claim.Earlier); err != nil {
			return nil, err
		}
		return nil, change()
	})
}

func refuseStale(c echo.Context, kind string, last store.Precedent) error {
	if tags := c.Request().Header.Get("If-Match"); tags != "" && tags != "*" && !strings.Contains(tags, entityTag(last.At)) {
		return failf(http.StatusPreconditionFailed, "If-Match: this %s changed since you read it. Read it again.", kind)
	}
	switch loaded, stamped := templates.LoadedAt(formStamp(c)); {
	case stamped && last.At.After(loaded):
		return failf(http.StatusConflict, "This %s changed since you loaded the page: %s changed it %s ago. Check how it stands now, and send the form again to overrule that.",
			kind, cmp.Or(last.By, "someone"), format.Duration(max(time.Second, time.Since(last.At).Round(time.Second))))
	case stamped && time.Since(loaded) > store.ClaimsLast:
		return failf(http.StatusConflict, "The page was too old to tell whether this %s has changed. Check how it stands now, and send the form again.", kind)
	}
	return nil
}

func entityTag(changed time.Time) string { return fmt.Sprintf(`"%x"`, max(0, changed.UnixMicro())) }

// tag gives an answer the ETag that If-Match takes. Call it before the subject is read.
func (s *server) tag(c echo.Context, of subject) error {
	changed, err := s.Store.LastChange(c.Request().Context(), of.name())
	if err == nil {
		c.Response().Header().Set("ETag", entityTag(changed))
	}
	return err
}
