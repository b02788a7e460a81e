package web

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // a container may have no zone files

	"github.com/labstack/echo/v4"

	"github.com/retrylens/retrylens/query"
	"github.com/retrylens/retrylens/templates"
)

// withView comes before any refusal, whose page needs it too.
func (s *server) withView(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		request := c.Request()
		v := &templates.View{
			Base: s.base(), Path: request.URL.EscapedPath(), Secure: c.Scheme() == "https" || strings.HasPrefix(s.origin(), "https:"),
			Now: time.Now(), Zone: time.UTC, AssetVersion: assetVersion(), Ingest: s.ingestAddresses(c),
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

// withTime reads the time range that all pages and API routes share.
func withTime(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		v := view(c)
		params, err := url.ParseQuery(c.Request().URL.RawQuery)
		if err != nil {
			return failf(http.StatusBadRequest, "The query string is malformed: %v.", err)
		}
		if err := pickTime(v, params, isAPI(c)); err != nil {
			return err
		}
		v.Query = params
		return next(c)
	}
}

// timeRange is the picked range: by default 24 hours on a page, and all time in the API.
func timeRange(c echo.Context) query.Range { return view(c).Range }

func pickTime(v *templates.View, params url.Values, api bool) error {
	if name := params.Get("tz"); name != "" {
		zone, err := time.LoadLocation(name)
		if err != nil {
			return failf(http.StatusBadRequest, "tz: %q is not a time zone such as Europe/Berlin.", name)
		}
		v.Zone = zone
	}
	if params.Get("from") == "" && params.Get("to") == "" {
		if api {
			return pickPreset(v, cmp.Or(params.Get("range"), "all"))
		}
		return pickPreset(v, cmp.Or(params.Get("range"), "24h"))
	}
	for i, end := range []*time.Time{&v.Range.From, &v.Range.To} {
		name := []string{"from", "to"}[i]
		text := params.Get(name)
		if text == "" {
			continue
		}
		var ok bool
		if *end, ok = parseTime(text, v.Zone, api); !ok {
			return failf(http.StatusBadRequest, "%s: %q is not an RFC 3339 time such as 2026-01-31T09:00:00Z.", name, text)
		}
		// Links carry the instant, so that it stays put when the zone changes.
		params.Set(name, end.UTC().Format(time.RFC3339Nano))
	}
	if !v.Range.To.IsZero() && v.Range.To.Before(v.Range.From) {
		return failf(http.StatusBadRequest, "from is later than to.")
	}
	return nil
}

func pickPreset(v *templates.View, name string) error {
	var names []string
	for _, p := range templates.Presets {
		if p.Name == name {
			if v.Preset = name; p.Length > 0 {
				v.Range.From = v.Now.Add(-p.Length)
			}
			return nil
		}
		names = append(names, p.Name)
	}
	return failf(http.StatusBadRequest, "range: %q is not one of %s.", name, strings.Join(names, ", "))
}

// parseTime reads RFC 3339 and, for a page, the zoneless times that its picker sends.
func parseTime(text string, zone *time.Location, api bool) (time.Time, bool) {
	// An offset's plus sign arrives as a space unless the client escaped it.
	if t, err := time.Parse(time.RFC3339, strings.ToUpper(strings.ReplaceAll(text, " ", "+"))); err == nil {
		return t, true
	}
	for _, layout := range []string{"2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if t, err := time.ParseInLocation(layout, text, zone); err == nil && !api {
			return t, true
		}
	}
	return time.Time{}, false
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
