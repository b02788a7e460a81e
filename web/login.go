package web

import (
	"crypto/rand"
	"net/http"
	"strings"
	"unicode/utf8"

	"github.com/labstack/echo/v4"

	"github.com/retrylens/retrylens/internal/access"
	"github.com/retrylens/retrylens/templates"
)

func (s *server) showLogin(c echo.Context) error {
	next := c.QueryParam("next")
	if !s.asksForLogin() {
		return s.goOn(c, next)
	}
	// The page must show while ClickHouse is away, so a session that cannot be checked is none.
	if session, _ := s.session(c); session.Role != "" {
		return s.goOn(c, next)
	}
	return s.renderLogin(c, http.StatusOK, templates.LoginForm{Next: next})
}

func (s *server) renderLogin(c echo.Context, status int, form templates.LoginForm) error {
	if s.provider != nil {
		// The provider sends people back to the public name, so their cookie must be set there.
		form.SingleSignOn = s.origin() + templates.Link(c.Request().Context(), "/login/oidc", "next", form.Next)
	}
	return renderStatus(c, status, templates.Login(form))
}

func (s *server) checkLogin(c echo.Context) error {
	fields, err := readForm(c)
	if err != nil {
		return err
	}
	form := templates.LoginForm{Name: strings.Join(strings.Fields(fields.Get("name")), " "), Next: fields.Get("next"), TriedToken: true}
	if utf8.RuneCountInString(form.Name) > templates.LongestUserName {
		form.Problem = "The name is too long."
		return s.renderLogin(c, http.StatusBadRequest, form)
	}
	token := strings.TrimSpace(fields.Get("token"))
	user := s.Tokens.Holder(token, form.Name)
	if wait := s.formTries.Try(c.RealIP(), token, user.Role != ""); wait > 0 {
		form.Problem = tooManyTries(c, wait)
		return s.renderLogin(c, http.StatusTooManyRequests, form)
	}
	if user.Role == "" {
		s.Log.Warn("wrong token at the login page", "client", c.RealIP())
		form.Problem = "That is not this server's token. The ingest token does not open the pages."
		return s.renderLogin(c, http.StatusUnauthorized, form)
	}
	return s.signIn(c, user, form.Next)
}

func (s *server) signIn(c echo.Context, user access.User, next string) error {
	if err := s.setSealed(c, sessionCookie, access.Session{User: user, ID: rand.Text()}, access.SessionLength); err != nil {
		return err
	}
	s.Log.Info("signed in", "name", user.Name, "role", user.Role, "client", c.RealIP())
	return s.goOn(c, next)
}

// goOn leads to the page that a sign-in interrupted.
func (s *server) goOn(c echo.Context, next string) error {
	return c.Redirect(http.StatusSeeOther, s.base()+pageOf(next))
}

func (s *server) logout(c echo.Context) error {
	var session access.Session
	setCookie(c, sessionCookie, "", -1)
	if s.unseal(c, sessionCookie, &session) {
		if err := s.Store.SignOut(c.Request().Context(), session.ID); err != nil {
			return err
		}
	}
	return redirect(c, templates.Link(c.Request().Context(), "/login"), "You are signed out.")
}
