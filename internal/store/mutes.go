package store

import (
	"context"

	"github.com/retrylens/retrylens/internal/run"
	"github.com/retrylens/retrylens/internal/scope"
)

// WriteMute mutes a rule for a target. With an empty reason it lifts that mute.
func (s *Store) WriteMute(ctx context.Context, m run.Mute) error {
	one := func(name, value string) Column { return Column{name, []string{value}} }
	return s.Insert(ctx, "mutes", one("rule", m.Rule), one("service", m.Service), one("target", m.Target),
		one("reason", m.Reason), one("author", m.By), one("scope", string(PlainJSON(scope.Scope{User: m.User, Tags: m.Tags}))))
}
