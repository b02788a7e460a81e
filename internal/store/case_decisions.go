package store

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/retrylens/retrylens/internal/cases"
)

// NoCaseError holds an id that no case has.
type NoCaseError string

func (e NoCaseError) Error() string { return "no case has the id " + string(e) }

// StaleError names the cases that have changed since they were seen, and were not decided.
type StaleError struct {
	IDs []string
	// Decided counts the other cases that were decided all the same. That takes a race between two servers.
	Decided int
}

func (e *StaleError) Error() string { return "changed meanwhile: " + strings.Join(e.IDs, ", ") }

// claim is a case's next place in its history, with how the case stands.
type claim struct {
	cases.Seen
	number    uint32
	automatic string
	atMost    uint32
}

// Decide appends a decision to each case. If one is missing or no longer as seen, none is decided.
func (s *Store) Decide(ctx context.Context, seen []cases.Seen, decision cases.Decision) error {
	// Within one process, writers take turns. Between processes, case_history settles a race.
	s.deciding.Lock()
	defer s.deciding.Unlock()
	for decided := 0; len(seen) > 0; {
		claims, stale, err := s.claims(ctx, seen)
		if err != nil {
			return err
		}
		if len(stale) > 0 {
			return &StaleError{stale, decided}
		}
		won, err := s.offer(ctx, claims, decision)
		if err != nil {
			return err
		}
		// A case that was lost is stale by now, unless it was named without a version.
		decided += len(won)
		seen = slices.DeleteFunc(slices.Clone(seen), func(c cases.Seen) bool { return won[c.ID] })
	}
	return nil
}

func (s *Store) claims(ctx context.Context, seen []cases.Seen) (claims []claim, stale []string, err error) {
	current := map[string]string{}
	err = s.EachRow(ctx, func(rows driver.Rows) error {
		var c claim
		err := rows.Scan(&c.ID, &c.Version, &c.number, &c.automatic, &c.atMost)
		claims, current[c.ID] = append(claims, c), c.Version
		return err
	}, `SELECT id, version, toUInt32(decisions + 1), automatic, at_most FROM case_states WHERE id IN ?`,
		valuesOf(seen, func(c *cases.Seen) string { return c.ID }))
	if err != nil {
		return nil, nil, fmt.Errorf("read cases: %w", err)
	}
	for _, c := range seen {
		version, ok := current[c.ID]
		if !ok {
			return nil, nil, NoCaseError(c.ID)
		}
		if c.Version != "" && c.Version != version {
			stale = append(stale, c.ID)
		}
	}
	return claims, stale, nil
}

// offer writes the decision to each claimed place, and returns the cases where it came first.
func (s *Store) offer(ctx context.Context, claims []claim, decision cases.Decision) (map[string]bool, error) {
	token := rand.Uint64()
	ids := valuesOf(claims, func(c *claim) string { return c.ID })
	err := s.Insert(ctx, "case_decisions", Column{"case_id", ids},
		ColumnOf("number", claims, func(c *claim) uint32 { return c.number }),
		ColumnOf("token", claims, func(*claim) uint64 { return token }),
		ColumnOf("state", claims, func(*claim) string { return string(decision.State) }),
		ColumnOf("note", claims, func(*claim) string { return decision.Note }),
		ColumnOf("author", claims, func(*claim) string { return decision.By }),
		ColumnOf("seen_automatic", claims, func(c *claim) string { return c.automatic }),
		ColumnOf("seen_at_most", claims, func(c *claim) uint32 { return c.atMost }),
	)
	if err != nil {
		return nil, err
	}
	won := map[string]bool{}
	return won, s.EachRow(ctx, func(rows driver.Rows) error {
		var id string
		var first uint64
		err := rows.Scan(&id, &first)
		if first == token {
			won[id] = true
		}
		return err
	}, `SELECT case_id, token FROM case_history WHERE case_id IN ?`, ids)
}
