package web

import (
	"net/http"
	"net/url"
	"slices"

	"github.com/labstack/echo/v4"

	"github.com/retrylens/retrylens/internal/audit/rule"
	"github.com/retrylens/retrylens/internal/run"
	"github.com/retrylens/retrylens/templates"
)

func topicOf(fields url.Values) run.Topic {
	return run.Topic{Rule: fields.Get("rule"), Service: fields.Get("service"), Target: fields.Get("target")}
}

func (s *server) mute(c echo.Context, topic run.Topic, reason string) error {
	reason, err := typedText("reason", reason)
	switch {
	case err != nil:
		return err
	case rule.ByID(topic.Rule) == nil:
		return failf(http.StatusBadRequest, "rule: no rule has the id %q.", topic.Rule)
	case len(topic.Service) > longestFilter || len(topic.Target) > longestFilter:
		return failf(http.StatusBadRequest, "A service or target has at most %d bytes.", longestFilter)
	case reason == "":
		return failf(http.StatusBadRequest, "reason: say why this finding is muted, for whoever sees it next.")
	}
	return s.Store.WriteMute(c.Request().Context(), run.Mute{Topic: topic, Reason: reason, By: author(c)})
}

func (s *server) unmute(c echo.Context, topic run.Topic) error {
	mutes, err := s.Reader.Mutes(c.Request().Context())
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(mutes, func(m run.Mute) bool { return m.Topic == topic }) {
		return failf(http.StatusNotFound, "No mute has this rule, service and target. It may have been lifted already.")
	}
	return s.Store.WriteMute(c.Request().Context(), run.Mute{Topic: topic, By: author(c)})
}

func (s *server) muteFinding(c echo.Context) error {
	fields, err := readForm(c)
	if err != nil {
		return err
	}
	if err := s.mute(c, topicOf(fields), fields.Get("reason")); err != nil {
		return err
	}
	return redirect(c, templates.Link(c.Request().Context(), "/findings"), "Muted "+fields.Get("rule")+".")
}

func (s *server) unmuteFinding(c echo.Context) error {
	fields, err := readForm(c)
	if err != nil {
		return err
	}
	if err := s.unmute(c, topicOf(fields)); err != nil {
		return err
	}
	return redirect(c, templates.Link(c.Request().Context(), "/findings"), "The mute is lifted.")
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
		run.Topic
		Reason string `json:"reason"`
	}
	if err := readJSON(c, &body); err != nil {
		return err
	}
	if err := s.mute(c, body.Topic, body.Reason); err != nil {
		return err
	}
	return s.apiMutes(c)
}

func (s *server) apiUnmute(c echo.Context) error {
	if err := s.unmute(c, topicOf(c.QueryParams())); err != nil {
		return err
	}
	return s.apiMutes(c)
}
