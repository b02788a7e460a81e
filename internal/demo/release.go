package demo

import (
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/sdk/resource"

	"github.com/retrylens/retrylens/internal/bill"
	"github.com/retrylens/retrylens/internal/demo/scripted"
)

// Until three days ago the fulfilment agent ran a version that checked the stock over and over.
const (
	LoopingVersion = "1.8.0"
	FixedVersion   = "1.9.0"
	releasedAgo    = 3 * bill.Day
	// One in so many of that version's runs loops, and one in so many past runs is in staging.
	loopsOneIn, stagingOneIn = 3, 8
)

// ReleasedService is the one whose release fixes a loop.
var ReleasedService = fulfilment.name

var tenants = []string{"acme", "acme", "acme", "globex", "globex", "initech", "umbrella"}

// loopingScene plays once, as one instance of the old version is still up.
var loopingScene = scene{name: "the old version keeps checking the stock", rules: []string{"no-progress-loop"}, play: func(ctx context.Context, s *stage) {
	u := s.setUp(fulfilment)
	u.job.Version = LoopingVersion
	checks := slices.Repeat([]scripted.Reply{call(checkStock, lamp)}, 7)
	u.run(ctx, append(checks, call(reserveStock, oneLamp), call(bookCourier, byOrder), say("Ready for pickup."))...)
}}

// deployment is where a service runs.
func (s service) deployment(environment, version string) *resource.Resource {
	return resource.NewSchemaless(
		attribute.String("service.name", s.name),
		attribute.String("service.instance.id", s.name+"-1"),
		attribute.String("service.namespace", s.team),
		attribute.String("service.version", version),
		attribute.String("deployment.environment.name", environment),
		attribute.String("telemetry.sdk.language", "go"))
}

// asItRan returns the take that ran so long ago in the place of t, and where.
func (d *Demo) asItRan(t *take, ago time.Duration) (*take, *resource.Resource) {
	of := services[slices.IndexFunc(services, func(s service) bool { return s.name == t.service() })]
	environment, version := "production", of.version
	if rand.N(stagingOneIn) == 0 {
		environment = "staging"
	}
	if of.name == ReleasedService && ago > releasedAgo {
		if version = LoopingVersion; rand.N(loopsOneIn) == 0 {
			t = pick(d.takesOf(loopingScene)...)
		}
	}
	return t, of.deployment(environment, version)
}
