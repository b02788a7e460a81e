package web

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/retrylens/retrylens/templates"
)

// unsentCookie holds a form while its user signs in.
const unsentCookie = "retrylens_unsent"

// formHomes has the pages of the forms whose addresses do not begin with them.
var formHomes = map[string]string{"/mutes": "/findings", "/fixes": "/releases"}

type refusalKey struct{}

// isForm reports whether the request is a page's change.
func isForm(c echo.Context) bool {
	kind := c.Request().Header.Get(echo.HeaderContentType)
	return c.Request().Method == http.MethodPost && !isAPI(c) && !slices.Contains(publicRoutes, c.Path()) &&
		(strings.HasPrefix(kind, echo.MIMEApplicationForm) || strings.HasPrefix(kind, echo.MIMEMultipartForm))
}

// showRefusals answers a form's error with the form's own page, which says why and holds what was typed.
func (s *server) showRefusals(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		if !isChange(c) {
			view(c).Refusal, _ = c.Request().Context().Value(refusalKey{}).(*templates.Refusal)
			s.takeUnsent(c)
		}
		err := next(c)
		if err == nil || !isForm(c) || wantsFragment(c) || c.Response().Committed {
			return err
		}
		refusal := s.refusalOf(c, err)
		if refusal.Status >= http.StatusInternalServerError {
			// The page would only fail in the same way.
			view(c).Refusal = refusal
			return err
		}
		again := c.Request().Clone(context.WithValue(c.Request().Context(), refusalKey{}, refusal))
		again.Method, again.Body, again.ContentLength = http.MethodGet, http.NoBody, 0
		if again.URL, err = url.ParseRequestURI(s.base() + refusal.Page); err != nil {
			return err
		}
		c.Echo().ServeHTTP(c.Response(), again)
		return nil
	}
}

func (s *server) refusalOf(c echo.Context, err error) *templates.Refusal {
	request := c.Request()
	r := &templates.Refusal{Action: request.URL.EscapedPath(), Fields: request.PostForm}
	r.Status, r.Problem = explain(err)
	r.Page = pageOf(cmp.Or(r.Fields.Get(templates.PageField), s.homeOf(c)))
	return r
}

// pageOf checks an address that anyone can write, so that it never leaves the site.
func pageOf(address string) string {
	page, err := url.Parse(address)
	if err != nil || page.Host != "" || !strings.HasPrefix(page.Path, "/") || path.Clean(page.Path) != page.Path {
		return "/"
	}
	return page.RequestURI()
}

// routeOf names the route at a path. One that takes a form wins over a page with a parameter there.
func routeOf(e *echo.Echo, path string) string {
	c := e.NewContext(nil, nil)
	e.Router().Find(http.MethodPost, path, c)
	return c.Path()
}

func (s *server) takes(method, route string) bool { return s.routes[method+" "+route] }

// homeOf is the nearest page at or above a form's address.
func (s *server) homeOf(c echo.Context) string {
	action := c.Request().URL
	home := path.Clean("/" + action.EscapedPath())
	for home != "/" && !s.takes(http.MethodGet, routeOf(c.Echo(), home)) {
		home = cmp.Or(formHomes[home], path.Dir(home))
	}
	return strings.TrimSuffix(home+"?"+action.RawQuery, "?")
}

// leadHome answers a GET of an address that only takes a form, which a refusal leaves in the browser's bar.
func (s *server) leadHome(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		route := routeOf(c.Echo(), echo.GetPath(c.Request()))
		if isChange(c) || isAPI(c) || !s.takes(http.MethodPost, route) || s.takes(http.MethodGet, route) {
			return next(c)
		}
		return c.Redirect(http.StatusSeeOther, s.base()+s.homeOf(c))
	}
}

// keepUnsent leads a form whose sign-in has ended to the login, and from there back to its page.
func (s *server) keepUnsent(c echo.Context) error {
	c.Request().Body = http.MaxBytesReader(c.Response().Writer, c.Request().Body, defaultBodyLimit)
	_, _ = readForm(c) // The login is due whatever the body holds.
	unsent := s.refusalOf(c, failf(http.StatusOK, "You had to sign in first. Send the form again."))
	if unsent.Fields = maps.Clone(unsent.Fields); unsent.Fields.Get(templates.SecretField) != "" {
		unsent.Fields.Set(templates.SecretField, "typed")
	}
	delete(unsent.Fields, templates.PageField)
	form := templates.LoginForm{Next: unsent.Page, Problem: "You are not signed in, so nothing was changed. Sign in to get back to what you typed."}
	if s.setSealed(c, unsentCookie, unsent, signInTime) != nil { // It is more than a cookie holds.
		form.Problem = "You are not signed in, so nothing was changed. To keep what you typed, sign in from another tab and then reload this one."
	}
	return s.renderLogin(c, http.StatusUnauthorized, form)
}

func (s *server) takeUnsent(c echo.Context) {
	var unsent templates.Refusal
	if s.asksForLogin() && s.unseal(c, unsentCookie, &unsent) && unsent.Page == c.Request().URL.RequestURI() {
		view(c).Refusal = &unsent
		setCookie(c, unsentCookie, "", -1)
	}
}
