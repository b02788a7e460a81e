package web

import (
	"context"
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/retrylens/retrylens/internal/store"
)

// apiErase is a POST even to preview, so that only an editor can ask and no log of addresses gets the id.
func (s *server) apiErase(c echo.Context) error {
	var body struct {
		User string `json:"user"`
		Yes  bool   `json:"yes"`
	}
	if err := readJSON(c, &body); err != nil {
		return err
	}
	if body.User == "" || len(body.User) > longestFilter {
		return failf(http.StatusBadRequest, "user: give an id of at most %d bytes.", longestFilter)
	}
	// Half an erasure is worse than a late answer, so it goes on if the client leaves.
	ctx := context.WithoutCancel(c.Request().Context())
	plan, err := s.Store.PlanErasure(ctx, body.User)
	if err != nil {
		return err
	}
	offDisk := false
	if body.Yes && !plan.Empty() {
		if offDisk, err = s.Store.Erase(ctx, plan); err != nil {
			return err
		}
		s.Log.Info("erased a user", "by", author(c), "runs", plan.Runs, "cases", plan.Cases)
	}
	return c.JSON(http.StatusOK, struct {
		*store.Erasure
		Erased  bool   `json:"erased"`
		OffDisk bool   `json:"off_disk"`
		Note    string `json:"note"`
	}{plan, body.Yes, offDisk || body.Yes && plan.Empty(), store.ErasureLimits})
}
