package web

import (
	"net/http"

	"github.com/a-h/templ"
	"github.com/labstack/echo/v4"

	"github.com/retrylens/retrylens/internal/alert"
	"github.com/retrylens/retrylens/internal/budget"
	"github.com/retrylens/retrylens/query"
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
	ctx := c.Request().Context()
	preview, err := s.Reader.PreviewBudget(ctx, &t.Budget, timeRange(c))
	if err != nil {
		return err
	}
	fragment := templates.BudgetPreview(&t.Budget, limited, preview)
	if !limited {
		return renderFragment(c, "Preview", fragment)
	}
	blocks, err := s.Reader.PreviewBlocks(ctx, &t.Budget, timeRange(c))
	if err != nil {
		return err
	}
	if isAPI(c) {
		return c.JSON(http.StatusOK, struct {
			budget.Preview
			Blocking query.BlockPreview `json:"blocking"`
		}{preview, blocks})
	}
	return renderFragment(c, "Preview", templ.Join(fragment, templates.BlockPreview(&t.Budget, blocks)))
}
