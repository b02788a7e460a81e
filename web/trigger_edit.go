package web

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"

	"github.com/labstack/echo/v4"

	"github.com/retrylens/retrylens/internal/alert"
	"github.com/retrylens/retrylens/internal/alert/channel"
	"github.com/retrylens/retrylens/internal/scope"
	"github.com/retrylens/retrylens/templates"
)

// draftOf reads a form, or the address of one that is filled in ahead.
func draftOf(fields url.Values) alert.Draft {
	draft := alert.Draft{
		Name: fields.Get("name"), Event: cmp.Or(alert.Event(fields.Get("event")), alert.BudgetExceeded),
		Scope: scope.Of(fields), Target: fields.Get("target"), Metric: fields.Get("metric"),
		Limit: alert.Number(fields.Get("limit")), Per: fields.Get("per"), Action: fields.Get("action"), After: fields.Get("after"),
		Schedule: alert.Schedule{Weekday: fields.Get("weekday"), At: fields.Get("at"), TimeZone: fields.Get("time_zone")},
	}
	for _, id := range fields["channel"] {
		picked := alert.ChannelDraft{ID: id}
		if name := templates.ChannelNameField(id); fields.Has(name) {
			picked.Name = new(fields.Get(name))
		}
		draft.Notify = append(draft.Notify, picked)
	}
	added := alert.ChannelDraft{Type: alert.ChannelType(fields.Get("type")), Name: new(fields.Get(templates.ChannelNameField("")))}
	added.URL, added.Secret = fields.Get("url"), fields.Get("secret")
	if channel.KindOf(added.Type).Addressed {
		added.From, added.To = fields.Get("mail_from"), fields.Get("mail_to")
	}
	if added.Access != (alert.Access{}) {
		draft.Notify = append(draft.Notify, added)
	}
	return draft
}

func (s *server) renderTrigger(c echo.Context, d templates.TriggerData) error {
	ctx := unscoped(c)
	triggers, err := s.Store.Triggers(ctx)
	if err != nil {
		return err
	}
	d.Channels = alert.ChannelsOf(triggers)
	if d.Saved = alert.Find(triggers, c.Param("id")); d.Saved != nil {
		// Its own channels come first, under the names that it has for them.
		d.Channels = alert.ChannelsOf(append([]alert.Trigger{*d.Saved}, triggers...))
		if d.History, err = s.Reader.TriggerHistory(ctx, d.Saved.ID); err != nil {
			return err
		}
		enforced, err := s.Reader.Enforced(ctx, []string{d.Saved.ID}, timeRange(c))
		if err != nil {
			return err
		}
		d.Enforced = enforced[d.Saved.ID]
	}
	if d.Names, err = s.Reader.Names(ctx, timeRange(c)); err != nil {
		return err
	}
	return render(c, templates.Trigger(d))
}

func (s *server) newTrigger(c echo.Context) error {
	draft := draftOf(c.QueryParams())
	if !draft.Event.IsKnown() {
		_, err := draft.ParseCondition()
		return refusal(err)
	}
	// A link must not be able to choose who is told.
	draft.Notify = nil
	return s.renderTrigger(c, templates.TriggerData{Draft: draft})
}

func (s *server) showTrigger(c echo.Context) error {
	t, err := s.loadTrigger(c)
	if err != nil {
		return err
	}
	return s.renderTrigger(c, templates.TriggerData{Draft: t.Draft()})
}

func (s *server) saveTrigger(c echo.Context) error {
	fields, err := readForm(c)
	if err != nil {
		return err
	}
	ctx, draft := c.Request().Context(), draftOf(fields)
	saved, err := s.storeTrigger(c, &draft)
	if err != nil {
		s.tickOthersChannels(c, fields)
		return err
	}
	// A secret goes in this answer alone, and in no cookie or address.
	if at := slices.IndexFunc(saved.Notify, func(c alert.Channel) bool { return c.NewSecret != "" }); at >= 0 {
		return render(c, templates.SigningSecret(&saved, saved.Notify[at]))
	}
	return redirect(c, templates.Link(ctx, "/alerts"), "Saved “"+saved.Name+"”.")
}

// tickOthersChannels adds to a refused form the channels that others have added since it was loaded,
// so that sending it again does not drop them.
func (s *server) tickOthersChannels(c echo.Context, fields url.Values) {
	if t, err := s.loadTrigger(c); err == nil {
		for _, channel := range t.Notify {
			if !slices.Contains(fields["_had"], channel.ID) {
				fields.Add("channel", channel.ID)
			}
		}
	}
}

func (s *server) removeTrigger(c echo.Context) error {
	ctx := c.Request().Context()
	t, err := s.loadTrigger(c)
	if err != nil {
		return err
	}
	if err := s.inTurn(c, triggerSubject(c), func() error { return refusal(s.Notifier.Remove(ctx, t.ID, author(c))) }); err != nil {
		return err
	}
	if isAPI(c) {
		return c.NoContent(http.StatusNoContent)
	}
	return redirect(c, templates.Link(ctx, "/alerts"), "Removed “"+t.Name+"”.")
}

func (s *server) testTrigger(c echo.Context) error {
	t, err := s.loadTrigger(c)
	if err != nil {
		return err
	}
	if len(t.Notify) == 0 {
		return failf(http.StatusBadRequest, "There is no channel to send a test to. Add one first.")
	}
	messages := s.Notifier.SendTest(c.Request().Context(), t)
	if isAPI(c) {
		return c.JSON(http.StatusOK, map[string]any{"deliveries": messages})
	}
	return renderFragment(c, "Test of "+t.Name, templates.TestResults(messages))
}
