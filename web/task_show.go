package web

import (
	"cmp"
	"net/http"
	"net/url"

	"github.com/labstack/echo/v4"

	"github.com/retrylens/retrylens/query"
	"github.com/retrylens/retrylens/templates"
)

// loadTask reads a task over all time, oldest run first, since a task can outlast any picked range or scope.
func (s *server) loadTask(c echo.Context) (templates.TaskData, error) {
	const runsShown = 100
	task := templates.TaskData{ID: c.Param("id")}
	// Echo leaves a parameter escaped when the path holds an escaped slash.
	if c.Request().URL.RawPath != "" {
		task.ID, _ = url.PathUnescape(task.ID)
	}
	// Clients tidy the ids . and .. out of a path.
	task.ID = cmp.Or(c.QueryParam("id"), task.ID)
	ctx, f := unscoped(c), query.RunFilter{Task: task.ID}
	var err error
	if task.Totals, err = s.Reader.Totals(ctx, f); err != nil {
		return task, err
	}
	if task.ID == "" || task.Totals.Empty() {
		return task, failf(http.StatusNotFound, "No run belongs to the task %q.", task.ID)
	}
	if task.Passes, err = s.Reader.TaskPasses(ctx, task.ID); err != nil {
		return task, err
	}
	task.List, err = s.runList(ctx, f, query.Paging{Order: "asc", Limit: runsShown, Cursor: c.QueryParam("cursor")})
	return task, err
}

func (s *server) showTask(c echo.Context) error {
	task, err := s.loadTask(c)
	if err != nil {
		return err
	}
	return render(c, templates.Task(task))
}

func (s *server) apiTask(c echo.Context) error {
	task, err := s.loadTask(c)
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, map[string]any{
		"id": task.ID, "totals": task.Totals.Summary, "runs": task.List.Runs, "next_cursor": nextCursor(task.List.Next),
		"passes": task.Passes.List, "more_passes": task.Passes.More,
	})
}
