package web

import (
	"cmp"
	"net/http"
	"slices"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/retrylens/retrylens/internal/alert"
	"github.com/retrylens/retrylens/internal/release"
	"github.com/retrylens/retrylens/internal/scope"
	"github.com/retrylens/retrylens/templates"
)

type fixDraft struct {
	findingChoice
	Note string `json:"note"`
}

func readFix(c echo.Context) (draft fixDraft, err error) {
	if isAPI(c) {
		err = readJSON(c, &draft)
		return draft, err
	}
	fields, err := readForm(c)
	return fixDraft{choiceOf(fields), fields.Get("note")}, err
}

// markFixed replaces an earlier mark of the same findings, and so learns of the versions that have had them since.
func (s *server) markFixed(c echo.Context) error {
	draft, err := readFix(c)
	if err != nil {
		return err
	}
	note, err := typedText("note", draft.Note)
	if err = cmp.Or(err, draft.check()); err != nil {
		return err
	}
	// It is the other versions that tell whether the fix worked.
	in := draft.Trimmed().With(scope.Version, "")
	fix := release.Fix{
		ID:      alert.NewID("fix", append(in.Pairs(), draft.Rule, draft.Target)...),
		Subject: release.Subject{Rule: draft.Rule, Target: draft.Target}, Scope: in, Note: note, By: author(c), At: time.Now().UTC(),
	}
	ctx := c.Request().Context()
	if err := s.Reader.LearnFix(ctx, &fix); err != nil {
		return err
	}
	if err := s.writeFix(c, fix, false); err != nil {
		return err
	}
	if isAPI(c) {
		return c.JSON(http.StatusCreated, fix.Judge(nil))
	}
	return redirect(c, templates.Link(ctx, "/releases")+"#fixes", "Marked "+fix.Rule+" as fixed. Later runs will confirm it or show that it is back.")
}

func (s *server) writeFix(c echo.Context, fix release.Fix, removed bool) error {
	return s.inTurn(c, subject{"mark", fix.ID}, func() error { return s.Store.WriteFix(c.Request().Context(), fix, removed) })
}

func (s *server) unmarkFixed(c echo.Context) error {
	fixes, err := s.Reader.Fixes(unscoped(c))
	if err != nil {
		return err
	}
	at := slices.IndexFunc(fixes, func(f release.Status) bool { return f.ID == c.Param("id") })
	if at < 0 {
		return failf(http.StatusNotFound, "No finding is marked fixed under this id. The mark may have been removed already.")
	}
	fixes[at].By = author(c)
	if err := s.writeFix(c, fixes[at].Fix, true); err != nil {
		return err
	}
	if isAPI(c) {
		return c.NoContent(http.StatusNoContent)
	}
	return redirect(c, templates.Link(c.Request().Context(), "/releases"), "The mark is removed.")
}

func (s *server) apiFixes(c echo.Context) error {
	fixes, err := s.Reader.Fixes(c.Request().Context())
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, map[string]any{"fixes": fixes})
}
