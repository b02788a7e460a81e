package web

import (
	"bytes"
	"net/http"
	"net/url"

	"github.com/a-h/templ"
	"github.com/labstack/echo/v4"

	"github.com/retrylens/retrylens/templates"
)

const flashCookie = "retrylens_flash"

func render(c echo.Context, page templ.Component) error { return renderStatus(c, http.StatusOK, page) }

// renderStatus renders in full before it sends, so that a failure can still become an error page.
func renderStatus(c echo.Context, status int, page templ.Component) error {
	ctx := c.Request().Context()
	if refusal := view(c).Refusal; refusal != nil {
		status = refusal.Status
	}
	if cookie, err := c.Cookie(flashCookie); err == nil && !wantsFragment(c) {
		view(c).Flash, _ = url.QueryUnescape(cookie.Value)
		setCookie(c, flashCookie, "", -1)
	}
	view(c).Ignored = ignoredBy(c)
	// A page that says that ClickHouse does not answer must not wait for it once more.
	if !wantsFragment(c) && view(c).User.Role != "" && status != http.StatusServiceUnavailable {
		health := auditHealth(c)
		view(c).AuditBehind, view(c).AuditFailure = health.Behind, health.Failure
		view(c).Stops, view(c).Stoppable = stopsInForce(c), stoppable(c)
	}
	var html bytes.Buffer
	if err := page.Render(ctx, &html); err != nil {
		return err
	}
	return c.HTMLBlob(status, html.Bytes())
}

// renderFragment answers htmx and the drawer with the fragment alone, and others with a page.
func renderFragment(c echo.Context, title string, fragment templ.Component) error {
	if wantsFragment(c) {
		return render(c, fragment)
	}
	return render(c, templates.Standalone(title, fragment))
}

func wantsFragment(c echo.Context) bool { return c.Request().Header.Get("HX-Request") == "true" }

// redirect ends a form's POST. The page at link, made by templates.Link, shows message once.
func redirect(c echo.Context, link, message string) error {
	setCookie(c, flashCookie, url.QueryEscape(message), 60)
	if wantsFragment(c) {
		c.Response().Header().Set("HX-Redirect", link)
		return c.NoContent(http.StatusNoContent)
	}
	return c.Redirect(http.StatusSeeOther, link)
}

// nextCursor is null on a list's last page.
func nextCursor(next string) any {
	if next == "" {
		return nil
	}
	return next
}
