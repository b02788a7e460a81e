package web

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/retrylens/retrylens/internal/alert"
	"github.com/retrylens/retrylens/templates"
)

// previewDigest shows the digest of the seven days up to now, or in the API up to the parameter to.
func (s *server) previewDigest(c echo.Context) error {
	draft := draftOf(c.QueryParams())
	draft.Event = alert.WeeklyDigest
	t, err := draft.ParseCondition()
	if err != nil && !isAPI(c) {
		return renderFragment(c, "Preview", templates.NoPreview(err.Error()))
	}
	if err != nil {
		return refusal(err)
	}
	now := view(c).Now
	end := now
	if to := view(c).Range.To; isAPI(c) && !to.IsZero() {
		end = to
	}
	digest, err := s.Notifier.Digest(c.Request().Context(), &t, end)
	if err != nil {
		return err
	}
	if isAPI(c) {
		return c.JSON(http.StatusOK, map[string]any{"summary": digest.Summary, "digest": digest.Digest, "sections": digest.Sections, "next_due": t.NextDue(now)})
	}
	return renderFragment(c, "Preview", templates.DigestPreview(templates.DigestData{Alert: digest, NextDue: t.NextDue(now)}))
}
