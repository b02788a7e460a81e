package web

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"

	"github.com/labstack/echo/v4"

	"github.com/retrylens/retrylens/internal/format"
	"github.com/retrylens/retrylens/internal/rule"
	"github.com/retrylens/retrylens/internal/run"
	"github.com/retrylens/retrylens/internal/scope"
	"github.com/retrylens/retrylens/templates"
)

// A findingChoice is the findings that a mute or a fix is about.
type findingChoice struct {
	Rule   string `json:"rule"`
	Target string `json:"target"`
	scope.Scope
}

func choiceOf(fields url.Values) findingChoice {
	return findingChoice{fields.Get("rule"), fields.Get("target"), scope.Of(fields)}
}

func (f *findingChoice) check() error {
	switch {
	case rule.ByID(f.Rule) == nil:
		return failf(http.StatusBadRequest, "rule: no rule has the id %q.", f.Rule)
	case len(f.Target) > longestFilter:
		return failf(http.StatusBadRequest, "A target has at most %d bytes.", longestFilter)
	}
	return checkScope(f.Scope)
}

func (f *findingChoice) mute(reason, by string) run.Mute {
	return run.Mute{Topic: run.Topic{Rule: f.Rule, Service: f.Service, Target: f.Target}, User: f.User, Tags: f.Tags, Reason: reason, By: by}
}

func (s *server) mute(c echo.Context, choice findingChoice, reason string) error {
	reason, err := typedText("reason", reason)
	switch err = cmp.Or(err, choice.check()); {
	case err != nil:
		return err
	case reason == "":
		return failf(http.StatusBadRequest, "reason: say why this finding is muted, for whoever sees it next.")
	}
	return s.writeMute(c, choice, reason)
}

func (s *server) writeMute(c echo.Context, choice findingChoice, reason string) error {
	return s.inTurn(c, append(subject{"mute", choice.Rule, choice.Target}, choice.Pairs()...), func() error {
		return s.Store.WriteMute(c.Request().Context(), choice.mute(reason, author(c)))
	})
}

// unmute returns the other mutes that still hide some of the findings.
func (s *server) unmute(c echo.Context, choice findingChoice) (others run.Mutes, err error) {
	mutes, err := s.Reader.Mutes(c.Request().Context())
	if err != nil {
		return nil, err
	}
	chosen := func(m run.Mute) bool { return findingChoice{m.Rule, m.Target, m.Scope()} == choice }
	if !slices.ContainsFunc(mutes, chosen) {
		return nil, failf(http.StatusNotFound, "No mute has this rule, target and scope. It may have been lifted already.")
	}
	others = slices.DeleteFunc(mutes, func(m run.Mute) bool {
		return chosen(m) || m.Rule != choice.Rule || m.Target != choice.Target || !m.Scope().Overlaps(choice.Scope)
	})
	return others, s.writeMute(c, choice, "")
}

func (s *server) muteFinding(c echo.Context) error {
	fields, err := readForm(c)
	if err != nil {
		return err
	}
	if err := s.mute(c, choiceOf(fields), fields.Get("reason")); err != nil {
		return err
	}
	return redirect(c, templates.Link(c.Request().Context(), "/findings"), "Muted "+fields.Get("rule")+".")
}

func (s *server) unmuteFinding(c echo.Context) error {
	fields, err := readForm(c)
	if err != nil {
		return err
	}
	others, err := s.unmute(c, choiceOf(fields))
	if err != nil {
		return err
	}
	done := "The mute is lifted."
	if len(others) > 0 {
		var places []string
		for _, other := range others {
			places = append(places, cmp.Or(other.Scope().Words(), "every service"))
		}
		done = "That mute is gone, but the finding stays hidden where another covers it: " + format.AndMore(places) + "."
	}
	return redirect(c, templates.Link(c.Request().Context(), "/findings"), done)
}

func (s *server) apiMutes(c echo.Context) error {
	mutes, err := s.Reader.Mutes(c.Request().Context())
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, map[string]any{"mutes": mutes})
}

func (s *server) apiMute(c echo.Context) error {
	var body struct {
		findingChoice
		Reason string `json:"reason"`
	}
	if err := readJSON(c, &body); err != nil {
		return err
	}
	if err := s.mute(c, body.findingChoice, body.Reason); err != nil {
		return err
	}
	return s.apiMutes(c)
}

func (s *server) apiUnmute(c echo.Context) error {
	if _, err := s.unmute(c, choiceOf(c.QueryParams())); err != nil {
		return err
	}
	return s.apiMutes(c)
}
