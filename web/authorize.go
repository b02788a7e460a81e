package web

import (
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/retrylens/retrylens/internal/access"
	"github.com/retrylens/retrylens/internal/format"
	"github.com/retrylens/retrylens/templates"
)

const sessionCookie = "retrylens_session"

// gate is the state of signing in.
type gate struct {
	seal *access.Seal
	// provider is nil without single sign-on.
	provider               *access.Provider
	formTries, bearerTries access.Tries
}

func (s *server) asksForLogin() bool { return s.Tokens.Editor != "" }

func (s *server) routeLogin(e *echo.Echo) {
	e.GET("/login", s.showLogin)
	if !s.asksForLogin() {
		return
	}
	s.seal, s.bearerTries.IgnoreRepeats = access.NewSeal(s.Tokens, s.OIDC), true
	e.POST("/login", s.checkLogin)
	e.POST("/logout", s.logout)
	if s.OIDC.Issuer != "" {
		s.provider = access.NewProvider(s.OIDC, s.PublicURL.String()+"/login/callback")
		e.GET("/login/oidc", s.beginOIDC)
		e.GET("/login/callback", s.finishOIDC)
	}
}

// author is the name that a change is recorded under. It is empty where there is no login.
func author(c echo.Context) string { return view(c).User.Name }

// authorize guards every route that is not listed as public, and by method, so that a new
// route is closed without anyone thinking of it.
func (s *server) authorize(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		if slices.Contains(publicRoutes, c.Path()) {
			return next(c)
		}
		user, err := s.identify(c)
		if err != nil {
			return err
		}
		view(c).User = user
		switch {
		case user.Role == "":
			return s.askToSignIn(c)
		case user.Role != access.Editor && isChange(c):
			return failf(http.StatusForbidden, "A viewer cannot change anything, so nothing was changed. Ask an editor.")
		}
		return next(c)
	}
}

func (s *server) identify(c echo.Context) (access.User, error) {
	if !s.asksForLogin() {
		return access.User{Role: access.Editor}, nil
	}
	// The session comes first, as a proxy in front may add a bearer token that is not ours.
	session, err := s.session(c)
	token := access.Bearer(c.Request().Header.Get(echo.HeaderAuthorization))
	if err != nil || session.Role != "" || token == "" {
		return session.User, err
	}
	user := s.Tokens.Holder(token, "")
	if wait := s.bearerTries.Try(c.RealIP(), token, user.Role != ""); wait > 0 {
		return access.User{}, failf(http.StatusTooManyRequests, "%s", tooManyTries(c, wait))
	}
	return user, nil
}

// session is zero if the cookie is missing, forged, expired or signed out.
func (s *server) session(c echo.Context) (access.Session, error) {
	var session access.Session
	if !s.unseal(c, sessionCookie, &session) {
		return access.Session{}, nil
	}
	if ended, err := s.Store.SignedOut(c.Request().Context(), session.ID); ended || err != nil {
		return access.Session{}, err
	}
	return session, nil
}

// unseal tries each cookie of the name, since another deployment on this host may have set one too.
func (s *server) unseal(c echo.Context, name string, into any) bool {
	return slices.ContainsFunc(c.Request().CookiesNamed(name), func(cookie *http.Cookie) bool {
		return s.seal.Decode(name, cookie.Value, into) == nil
	})
}

func (s *server) setSealed(c echo.Context, name string, value any, lasts time.Duration) error {
	sealed, err := s.seal.Encode(name, value)
	if err == nil {
		setCookie(c, name, sealed, int(lasts.Seconds()))
	}
	return err
}

func (s *server) askToSignIn(c echo.Context) error {
	request := c.Request()
	switch browser := !isAPI(c) && strings.Contains(request.Header.Get(echo.HeaderAccept), echo.MIMETextHTML); {
	case wantsFragment(c):
		c.Response().Header().Set("HX-Refresh", "true")
	case browser && request.Method == http.MethodGet:
		return c.Redirect(http.StatusSeeOther, templates.Link(request.Context(), "/login", "next", request.URL.RequestURI()))
	case browser:
		return s.keepUnsent(c)
	}
	c.Response().Header().Set(echo.HeaderWWWAuthenticate, `Bearer realm="retrylens"`)
	return failf(http.StatusUnauthorized, "Sign in, or send the value of --token in the header Authorization: Bearer.")
}

// tooManyTries sets Retry-After, and returns the same in words.
func tooManyTries(c echo.Context, wait time.Duration) string {
	c.Response().Header().Set(echo.HeaderRetryAfter, strconv.Itoa(int(math.Ceil(wait.Seconds()))))
	return "Too many wrong tokens came from your address. Try again in " + format.Plural(int(math.Ceil(wait.Minutes())), "minute") + "."
}
