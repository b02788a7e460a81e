package web

import (
	"cmp"
	"encoding/json"
	"net/http"
	"strconv"

	"github.com/labstack/echo/v4"
	"github.com/zeebo/xxh3"

	"github.com/retrylens/retrylens/internal/snippet"
	"github.com/retrylens/retrylens/query"
	"github.com/retrylens/retrylens/templates"
)

func (s *server) showSetup(c echo.Context) error {
	language, known := snippet.LanguageOf(cmp.Or(c.QueryParam("language"), snippet.Languages[0].ID))
	if !known {
		return failf(http.StatusBadRequest, "language: %q is not one of python, nodejs, go.", c.QueryParam("language"))
	}
	services, err := s.Reader.Setup(c.Request().Context(), timeRange(c))
	if err != nil {
		return err
	}
	v := templates.SetupView{Services: services, Language: language, Tap: s.tapAccess(c), State: setupState(services)}
	switch {
	case !wantsFragment(c):
		return render(c, templates.Setup(v))
	case c.QueryParam("state") == v.State:
		return c.NoContent(http.StatusNoContent)
	}
	return render(c, templates.SetupServices(v))
}

// setupState changes only with what is worth redrawing, so that polling does not disturb a reader.
func setupState(services []query.ServiceSetup) string {
	hash := xxh3.New()
	for _, service := range services {
		shown := []any{service.Service, service.Libraries, service.CountedTwice > 0, service.UsageDroppedRuns > 0, service.Unread}
		for _, signal := range service.Signals {
			shown = append(shown, signal.Sight)
		}
		_ = json.NewEncoder(hash).Encode(shown) // Neither these values nor a hash can fail.
	}
	return strconv.FormatUint(hash.Sum64(), 36)
}

func (s *server) apiSetup(c echo.Context) error {
	services, err := s.Reader.Setup(c.Request().Context(), timeRange(c))
	if err != nil {
		return err
	}
	type remedied struct {
		query.ServiceSetup
		Snippets []snippet.Snippet `json:"snippets"`
	}
	answer := make([]remedied, len(services))
	for i, service := range services {
		language, _ := snippet.Of(service.Language, service.Libraries)
		answer[i] = remedied{service, s.tapAccess(c).Fit(language.Closing(service.Gaps()))}
	}
	return c.JSON(http.StatusOK, map[string]any{"services": answer})
}
