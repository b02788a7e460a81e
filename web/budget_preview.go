package web

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/retrylens/retrylens/internal/alert"
	"github.com/retrylens/retrylens/templates"
)

func (s *server) previewBudget(c echo.Context) error {
	draft := draftOf(c.QueryParams())
	draft.Event = alert.BudgetExceeded
	limited := draft.Limit != "" || isAPI(c)
	if !limited {
		draft.Limit = "1000000000"
	}
	t, err := draft.ParseCondition()
	if err != nil && !isAPI(c) {
		return renderFragment(c, "Preview", templates.NoPreview(err.Error()))
	}
	if err != nil {
		return refusal(err)
	}
	preview, err := s.Reader.PreviewBudget(c.Request().Context(), &t.Budget, timeRange(c))
	if err != nil {
		return err
	}
	if isAPI(c) {
		return c.JSON(http.StatusOK, preview)
	}
	return renderFragment(c, "Preview", templates.BudgetPreview(&t.Budget, limited, preview))
}
