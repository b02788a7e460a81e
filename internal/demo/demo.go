// Package demo runs real agents against a faulty provider and backend, and exports their telemetry
// over OTLP. Each kind of trouble is a scene.
package demo

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/trace"
)

// scene is a short story of one or a few runs.
type scene struct {
	name string
	// weight is the scene's share of the trickle. Every scene also plays once at the start.
	weight int
	// rules are the findings that the scene's runs deserve, in the order of their ids.
	rules []string
	play  func(context.Context, *stage)
}

var (
	troubledScenes = slices.Concat(nestingScenes, waitingScenes, modelScenes, wasteScenes, resultScenes, writeScenes, breakerScenes, guardScenes, tapScenes, runawayScenes)
	scenes         = slices.Concat(healthyScenes, incidentScenes, []scene{loopingScene}, troubledScenes)
)

const (
	// The first scenes start within openingSpread, among healthy runs.
	openingSpread = 3 * time.Second
	openingGap    = 250 * time.Millisecond

	// At this pace today ends up costing about as much as yesterday, so that one chart can show both.
	trickleGap = 2 * time.Second
	// TrickleFor bounds the traffic of a demo that is left running.
	TrickleFor = 30 * time.Minute
)

// Highlights are the traces to look at first.
type Highlights struct {
	// Nested is one call that took 27 attempts, and FiveLayers one that took 243.
	Nested, FiveLayers trace.TraceID
	// Naive and Guarded are one agent under the same faults.
	Naive, Guarded trace.TraceID
	// Loop is a model that makes the same search again and again.
	Loop trace.TraceID
	// Blocked and Unblocked are one runaway, under a budget that blocks and one that observes.
	Blocked, Unblocked trace.TraceID
	// Redelivered is the task whose job a queue delivered twice.
	Redelivered string
}

// Demo is the scripted servers and the exporters that all scenes share.
type Demo struct {
	*switchboard
	telemetry *telemetry
	accounts  accounts
	// orders counts those that scenes were about.
	orders atomic.Int64

	mu         sync.Mutex
	highlights Highlights
	// takes holds the recorded runs of each scene, by its name.
	takes map[string][]*take
}

// New starts the scripted servers on loopback. Telemetry goes to the OTLP/HTTP base URL.
func New(ctx context.Context, otlpURL, ingestToken string) (*Demo, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("start the demo's provider: %w", err)
	}
	// No proxy, and no connection twice: net/http silently repeats a request that fails on a reused
	// connection, and no span would show it.
	wire := &http.Transport{DisableKeepAlives: true}
	telemetry, err := newTelemetry(ctx, otlpURL, ingestToken, wire)
	if err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	// The tap asks for the token where it listens off loopback.
	return &Demo{switchboard: newSwitchboard(listener, withHeader{wire, "Retrylens-Token", ingestToken}), telemetry: telemetry}, nil
}

// Close exports what is left and stops the servers.
func (d *Demo) Close() error { return errors.Join(d.telemetry.close(), d.server.Close()) }

// Open plays every scene, side by side and among healthy runs.
func (d *Demo) Open(ctx context.Context) Highlights {
	var playing sync.WaitGroup
	begin := func(all []scene, play func(context.Context, scene)) {
		for _, s := range all {
			playing.Go(func() {
				if pause(ctx, rand.N(openingSpread)) {
					play(ctx, s)
				}
			})
		}
	}
	begin(slices.Concat(healthyScenes, slices.Repeat(incidentScenes, incidentTakes), []scene{loopingScene}), d.record)
	begin(troubledScenes, func(ctx context.Context, s scene) { d.play(ctx, s) })
	opening, opened := context.WithCancel(ctx)
	defer opened()
	go func() {
		playing.Wait()
		opened()
	}()
	atRandom(opening, healthyScenes, openingGap, func(s scene) { d.record(ctx, s) })
	playing.Wait()
	_ = d.telemetry.spans.ForceFlush(ctx) // the exporter reports its own errors
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.highlights
}

// Trickle plays a scene now and then, mostly a healthy one, for TrickleFor or until ctx ends.
func (d *Demo) Trickle(ctx context.Context) {
	trickling, stop := context.WithTimeout(ctx, TrickleFor)
	defer stop()
	atRandom(trickling, scenes, trickleGap, func(s scene) { d.play(ctx, s) })
}

// atRandom starts scenes until starting ends, and lets those under way finish.
func atRandom(starting context.Context, from []scene, meanGap time.Duration, play func(scene)) {
	weighted := lots(from)
	var playing sync.WaitGroup
	for pause(starting, rand.N(2*meanGap)) {
		playing.Go(func() { play(pick(weighted...)) })
	}
	playing.Wait()
}

// lots holds each scene as often as its weight says.
func lots(from []scene) (weighted []scene) {
	for _, s := range from {
		weighted = append(weighted, slices.Repeat([]scene{s}, s.weight)...)
	}
	return weighted
}

func (d *Demo) play(ctx context.Context, s scene) *stage {
	stage := &stage{Demo: d}
	s.play(ctx, stage)
	for _, finished := range stage.setups {
		d.handlers.Delete(finished.Key)
		d.accounts.enter(finished, 0)
	}
	return stage
}

// newOrder names an order that no other run is about. They start at random, as a database may hold an earlier demo.
func (d *Demo) newOrder() string {
	d.orders.CompareAndSwap(0, 10_000*(10+rand.N[int64](990)))
	return fmt.Sprint("A-", d.orders.Add(1))
}

func (d *Demo) highlight(set func(*Highlights)) {
	d.mu.Lock()
	defer d.mu.Unlock()
	set(&d.highlights)
}

// pause waits, and reports whether ctx is still live.
func pause(ctx context.Context, wait time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(wait):
		return true
	}
}

func pick[T any](options ...T) T { return options[rand.N(len(options))] }
