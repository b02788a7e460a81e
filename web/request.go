package web

import (
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/labstack/echo/v4"

	"github.com/retrylens/retrylens/templates"
)

// withView comes before any refusal, whose page needs it too.
func (s *server) withView(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		request := c.Request()
		v := &templates.View{
			Base: s.base(), Path: request.URL.EscapedPath(), Secure: c.Scheme() == "https" || strings.HasPrefix(s.origin(), "https:"),
			Now: time.Now(), Zone: time.UTC, AssetVersion: assetVersion(), Ingest: s.ingestAddresses(c), TraceURL: s.TraceURL,
		}
		if s.Tap != nil {
			status := s.Tap()
			v.Drills, v.TapDropped = status.Drills, status.Dropped
		}
		c.SetRequest(request.WithContext(templates.WithView(request.Context(), v)))
		return next(c)
	}
}

func view(c echo.Context) *templates.View { return templates.ViewOf(c.Request().Context()) }

// longestFilter keeps a query far below ClickHouse's limit on its size.
const longestFilter = 2000

// readFilters copies query parameters to the fields under their names.
func readFilters(c echo.Context, fields map[string]*string) error {
	for name, field := range fields {
		if *field = c.QueryParam(name); len(*field) > longestFilter {
			return failf(http.StatusBadRequest, "%s: the value is longer than %d bytes.", name, longestFilter)
		}
	}
	return nil
}

// intParam reads a query parameter that lies between 1 and most.
func intParam(c echo.Context, name string, fallback, most int) (int, error) {
	text := c.QueryParam(name)
	if text == "" {
		return fallback, nil
	}
	n, err := strconv.Atoi(text)
	if err != nil || n < 1 || n > most {
		return 0, failf(http.StatusBadRequest, "%s: %q is not a whole number from 1 to %d.", name, text, most)
	}
	return n, nil
}

// readJSON decodes the body whatever its content type, and refuses fields that into lacks.
func readJSON(c echo.Context, into any) error {
	decoder := json.NewDecoder(c.Request().Body)
	decoder.DisallowUnknownFields()
	return bodyError(decoder.Decode(into))
}

// readForm returns the fields of a posted form.
func readForm(c echo.Context) (url.Values, error) {
	err := c.Request().ParseForm()
	return c.Request().PostForm, bodyError(err)
}

func bodyError(err error) error {
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge || err == nil {
		return err
	}
	return failf(http.StatusBadRequest, "The request's body cannot be read: %v.", err)
}

// typedText tidies a note or a reason, and refuses one that is too long.
func typedText(name, text string) (string, error) {
	text = strings.TrimSpace(strings.ReplaceAll(text, "\r\n", "\n"))
	if utf8.RuneCountInString(text) > templates.LongestNote {
		return "", failf(http.StatusBadRequest, "%s: the text is longer than %d characters.", name, templates.LongestNote)
	}
	return text, nil
}
