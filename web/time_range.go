package web

import (
	"cmp"
	"net/http"
	"net/url"
	"strings"
	"time"
	_ "time/tzdata" // a container may have no zone files

	"github.com/labstack/echo/v4"

	"github.com/retrylens/retrylens/query"
	"github.com/retrylens/retrylens/templates"
)

const zoneCookie = "retrylens_tz"

// withTime reads the time range that all pages and API routes share.
func withTime(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		v := view(c)
		params, err := url.ParseQuery(c.Request().URL.RawQuery)
		if err != nil {
			return failf(http.StatusBadRequest, "The query string is malformed: %v.", err)
		}
		if err := pickZone(c, strings.TrimSpace(params.Get("tz"))); err != nil {
			return err
		}
		if err := pickTime(v, params, isAPI(c)); err != nil {
			return err
		}
		v.Query = params
		return next(c)
	}
}

// timeRange is the picked range: by default 24 hours on a page, and all time in the API.
// A range such as the last hour ends about now, and so leaves out what a wrong clock dated later.
func timeRange(c echo.Context) query.Range {
	v := view(c)
	if v.Preset != "" && !v.Range.From.IsZero() {
		return v.Range.Credible(v.Now)
	}
	return v.Range
}

// pickedRange reports whether the address names a range. A page's own default is not carried on to others.
func pickedRange(c echo.Context) bool { return view(c).Preset == "" || c.QueryParam("range") != "" }

// reach widens a page's default range until it holds t. A range that was picked stays.
func reach(c echo.Context, t time.Time) {
	if v := view(c); !pickedRange(c) && t.Before(v.Range.From) {
		v.Range = query.Range{}
		_ = pickPreset(v, templates.PresetHolding(v.Now.Sub(t))) // which is a preset
		v.Query.Set("range", v.Preset)
	}
}

// pickZone remembers the zone that a page's address names, for the pages that name none.
func pickZone(c echo.Context, name string) error {
	const aYear = 365 * 24 * 60 * 60
	if name == "" {
		if kept, err := c.Cookie(zoneCookie); err == nil && !isAPI(c) {
			zone, _ := time.LoadLocation(kept.Value) // one that is unknown by now leaves UTC
			view(c).Zone = cmp.Or(zone, time.UTC)
		}
		return nil
	}
	zone, err := time.LoadLocation(name)
	if err != nil {
		return failf(http.StatusBadRequest, "tz: %q is not a time zone such as Europe/Berlin.", name)
	}
	// A tab that polls must not undo what was picked in another.
	if view(c).Zone = zone; !isAPI(c) && !wantsFragment(c) {
		setCookie(c, zoneCookie, name, aYear)
	}
	return nil
}

func pickTime(v *templates.View, params url.Values, api bool) error {
	if params.Get("from") == "" && params.Get("to") == "" {
		if api {
			return pickPreset(v, cmp.Or(params.Get("range"), "all"))
		}
		return pickPreset(v, cmp.Or(params.Get("range"), "24h"))
	}
	params.Del("range")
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
	if name == templates.Yesterday {
		v.Preset, v.Range = name, query.DayBefore(v.Now.In(v.Zone))
		return nil
	}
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
	return failf(http.StatusBadRequest, "range: %q is not one of %s.", name, strings.Join(append(names, templates.Yesterday), ", "))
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
