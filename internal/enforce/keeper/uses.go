package keeper

import (
	"context"
	"reflect"
	"slices"
	"time"

	"github.com/retrylens/retrylens/internal/enforce"
	"github.com/retrylens/retrylens/query"
)

const (
	// lookBack is how far back runs are looked for at a start, and after a change of the rules.
	lookBack = 24 * time.Hour
	// overlap allows for a row that is written a while after its time of audit, and for replicas' clocks.
	overlap = 10 * time.Second
	// mostSuspects bounds what every gate is told unasked.
	mostSuspects = 1000
)

// news is what some runs and tasks have spent, and where the runs belong.
type news struct {
	places []enforce.Place
	uses   []enforce.Use
}

// commonUses is what every gate is told, so that it refuses the very first request that it should.
type commonUses struct {
	// of are the rules that it was read for.
	of      rules
	windows []enforce.Use
	// fresh is of the last read, and lasting what that and earlier ones found spent or stopped.
	fresh, lasting news
}

func (k *Keeper) readCommonUses(ctx context.Context, last commonUses, at time.Time) (c commonUses, err error) {
	c.of, _ = k.currentRules(ctx)
	suspects := query.Suspects{Since: at.Add(-overlap), Stops: c.of.stops, Most: mostSuspects}
	if !reflect.DeepEqual(c.of, last.of) {
		last, suspects.Since, suspects.Passing = commonUses{}, time.Now().Add(-lookBack), true
	}
	for _, b := range c.of.budgets {
		if b.Window() == 0 {
			continue
		}
		uses, err := k.reader.WindowUses(ctx, &b, time.Now())
		if err != nil {
			return c, err
		}
		c.windows = append(c.windows, uses...)
	}
	places, err := k.reader.SuspectPlaces(ctx, suspects)
	if err != nil {
		return c, err
	}
	var runs []string
	for _, place := range places {
		runs = append(runs, place.Run)
	}
	if c.fresh, err = k.readNews(ctx, c.of, enforce.Question{Runs: runs}, places); err != nil {
		return c, err
	}
	c.lasting = last.lasting.updated(c.fresh).refusing(c.of)
	return c, nil
}

// readNews also covers the tasks of the places.
func (k *Keeper) readNews(ctx context.Context, of rules, q enforce.Question, places []enforce.Place) (news, error) {
	found := news{places: places}
	for _, place := range places {
		if place.Task != "" {
			q.Tasks = append(q.Tasks, place.Task)
		}
	}
	for _, b := range of.budgets {
		if b.Window() > 0 || len(q.Runs)+len(q.Tasks) == 0 {
			continue
		}
		uses, err := k.reader.Uses(ctx, &b, q)
		if err != nil {
			return news{}, err
		}
		found.uses = append(found.uses, uses...)
	}
	return found, nil
}

// updated puts later news first, and in the place of what it outdates.
func (n news) updated(later news) news {
	return news{
		distinct(slices.Concat(later.places, n.places), func(p enforce.Place) any { return p.Run }),
		distinct(slices.Concat(later.uses, n.uses), func(u enforce.Use) any { return [2]any{u.Budget, u.Subject} }),
	}
}

func distinct[T any](items []T, key func(T) any) []T {
	seen := map[any]bool{}
	return slices.DeleteFunc(items, func(item T) bool {
		before := seen[key(item)]
		seen[key(item)] = true
		return before
	})
}

// refusing keeps the first of the news that stands against a request.
func (n news) refusing(of rules) (kept news) {
	held := map[enforce.Subject]bool{}
	for _, stop := range of.stops {
		held[stop.Subject] = true
	}
	for _, use := range n.uses {
		spent := func(b enforce.Budget) bool { return b.ID == use.Budget && b.Refuses(use.Spend, true) }
		if len(kept.uses) < mostSuspects && slices.ContainsFunc(of.budgets, spent) {
			kept.uses, held[use.Subject] = append(kept.uses, use), true
		}
	}
	for _, p := range n.places {
		if len(kept.places) < mostSuspects && (held[enforce.Subject{Run: p.Run}] || held[enforce.Subject{Task: p.Task}] || held[enforce.Subject{Service: p.Scope.Service}]) {
			kept.places = append(kept.places, p)
		}
	}
	return kept
}

// addUses reads nothing for a gate whose last answer still holds.
func (k *Keeper) addUses(ctx context.Context, state *enforce.State, q enforce.Question, current rules) {
	waiting, cancel := context.WithTimeout(ctx, stepPatience)
	defer cancel()
	k.mu.Lock()
	changed := k.changed
	k.mu.Unlock()
	_, written := k.lastWrites()
	common, at := k.uses.get(waiting, k, written, changed)
	// A budget that has changed since may count something else.
	if !reflect.DeepEqual(common.of.budgets, current.budgets) {
		common = commonUses{}
	}
	if state.Version = uint64(latest(written, at).UnixNano()); state.Version == q.Known {
		return
	}

	waiting, cancel = context.WithTimeout(ctx, stepPatience)
	defer cancel()
	var asked news
	places, err := k.reader.Places(waiting, q.Runs)
	if err == nil {
		asked, err = k.readNews(waiting, current, q, places)
	}
	if err != nil {
		state.Version = 0
	}
	all := common.lasting.updated(common.fresh).updated(asked)
	state.Runs, state.Uses = all.places, slices.Concat(common.windows, all.uses)
}
