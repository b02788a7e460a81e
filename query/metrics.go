package query

import (
	"context"
	"fmt"
	"slices"

	"github.com/retrylens/retrylens/internal/store"
)

// Place is a service in an environment.
type Place struct{ Service, Environment string }

// PlaceTally is what a place's runs add up to.
type PlaceTally struct {
	Place
	Tally
}

// TotalsByPlace adds up the runs that started in a range, in no order.
func (r *Reader) TotalsByPlace(ctx context.Context, within Range) ([]PlaceTally, error) {
	w, err := RunFilter{Range: within}.whereByBlock()
	if err != nil {
		return nil, err
	}
	environment, args := store.RunScope("environment")
	places, err := sumsByBlock(ctx, r, runFacts, within, `SELECT {block}, `+tallySQL+`, service, `+environment+` AS environment FROM {facts}`+w.String()+
		`GROUP BY block, service, environment`, slices.Concat(args, w.args),
		func(p *PlaceTally) []any { return append(tallyFields(&p.Tally), &p.Service, &p.Environment) })
	if err != nil {
		return nil, fmt.Errorf("add up runs by service and environment: %w", err)
	}
	return addUp(places, func(p *PlaceTally) Place { return p.Place }, func(sum, p *PlaceTally) { sum.add(&p.Tally) }), nil
}

// PlaceCases counts a place's open cases.
type PlaceCases struct {
	Place
	Open int64
}

// OpenCasesByPlace leaves out the places that have none.
func (r *Reader) OpenCasesByPlace(ctx context.Context) ([]PlaceCases, error) {
	environment, args := caseScope("environment")
	places, err := collect(ctx, r, `SELECT service, `+environment+` AS environment, toInt64(count()) FROM case_states WHERE state = 'open'
		GROUP BY service, environment`, args, func(p *PlaceCases) []any { return []any{&p.Service, &p.Environment, &p.Open} })
	if err != nil {
		return nil, fmt.Errorf("count open cases: %w", err)
	}
	return places, nil
}
