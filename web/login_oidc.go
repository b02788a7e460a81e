package web

import (
	"fmt"
	"net/http"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/retrylens/retrylens/internal/access"
	"github.com/retrylens/retrylens/templates"
)

const (
	signInCookie = "retrylens_sign_in"
	signInTime   = 15 * time.Minute
	// longestNext keeps the cookie within what browsers store.
	longestNext = 1000
)

// pendingSignIn is what a browser keeps while it is at the provider.
type pendingSignIn struct {
	access.Challenge
	Next []byte // as text, JSON would write each & as six characters
}

func (s *server) beginOIDC(c echo.Context) error {
	next := c.QueryParam("next")
	if len(next) > longestNext {
		next = ""
	}
	address, challenge, err := s.provider.Begin(c.Request().Context())
	if err != nil {
		return s.providerFailed(c, next, err)
	}
	if err := s.setSealed(c, signInCookie, pendingSignIn{challenge, []byte(next)}, signInTime); err != nil {
		return err
	}
	return c.Redirect(http.StatusSeeOther, address)
}

func (s *server) finishOIDC(c echo.Context) error {
	var pending pendingSignIn
	if !s.unseal(c, signInCookie, &pending) || !access.Matches(c.QueryParam("state"), pending.State) {
		return s.renderLogin(c, http.StatusBadRequest, templates.LoginForm{Problem: "This sign-in is too old, or began in another tab or browser. Start again."})
	}
	setCookie(c, signInCookie, "", -1)
	next := string(pending.Next)
	refuse := func(format string, args ...any) error {
		return s.renderLogin(c, http.StatusForbidden, templates.LoginForm{Next: next, Problem: fmt.Sprintf(format, args...)})
	}
	if reason := c.QueryParam("error"); reason != "" {
		return refuse("The provider did not sign you in: %.100s. %.300s", reason, c.QueryParam("error_description"))
	}
	user, err := s.provider.Finish(c.Request().Context(), pending.Challenge, c.QueryParam("code"))
	if err != nil {
		return s.providerFailed(c, next, err)
	}
	if user.Role == "" {
		s.Log.Warn("no role for a person whom the provider knows", "name", user.Name)
		return refuse("%s has no role here. Whoever runs this server can give one with --oidc-viewer or --oidc-editor, by group or verified e-mail address.", user.Name)
	}
	return s.signIn(c, user, next)
}

func (s *server) providerFailed(c echo.Context, next string, err error) error {
	s.Log.Error("single sign-on failed", "error", err)
	return s.renderLogin(c, http.StatusBadGateway, templates.LoginForm{Next: next, Problem: "Single sign-on failed. The server's log has the cause."})
}
