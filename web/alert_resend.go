package web

import (
	"errors"
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/retrylens/retrylens/internal/alert/notifier"
	"github.com/retrylens/retrylens/query"
	"github.com/retrylens/retrylens/templates"
)

func (s *server) resendMessage(c echo.Context) error {
	ctx := c.Request().Context()
	message, err := s.Notifier.Resend(ctx, c.Param("id"))
	switch {
	case errors.Is(err, query.ErrNotFound):
		return failf(http.StatusNotFound, "No message has this id. The log keeps them for 90 days.")
	case errors.Is(err, notifier.ErrNotFailed):
		return failf(http.StatusConflict, "Only an alert's message that has failed can be sent again. This one is %s.", message.State)
	case errors.Is(err, notifier.ErrNoChannel):
		return failf(http.StatusConflict, "Its budget or watch has no %s channel any more. Add one, and try again.", message.Channel.Type)
	case err != nil:
		return err
	case isAPI(c):
		return c.JSON(http.StatusAccepted, message)
	}
	return redirect(c, templates.Link(ctx, "/alerts")+"#deliveries", "The message is on its way to "+message.Channel.Title()+" again.")
}
