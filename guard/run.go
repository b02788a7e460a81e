package guard

import (
	"cmp"
	"context"
	"crypto/rand"
	"slices"
	"sync"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"
)

// Config describes a run. The zero value is usable.
type Config struct {
	// Agent names the run's span.
	Agent string
	// Task identifies the job over all of its runs. Idempotency keys derive from it, so it must be
	// unique to the job. The default is random.
	Task string
	// Tools are those that Offer and Dispatch know, and that a resumed run can compensate.
	Tools  []Tool
	Budget Budget
	// Park, if set, stores the state of a run that an outage has stopped, for Resume. Without it, or
	// if it fails, such a run is handed off.
	Park func(context.Context, State) error
	// TracerProvider defaults to that of the span in the context, else the global one.
	TracerProvider trace.TracerProvider
}

// Run is one job of an agent: its budget, and the record of what it did. It is safe for concurrent use.
type Run struct {
	config Config
	span   trace.Span

	ending sync.Once
	report Report

	mu    sync.Mutex
	spent Budget
	// stop is why the run cannot go on.
	stop  *Failure
	calls map[callID]*callState
	// failed holds the calls whose failure stands, oldest first.
	failed        []failedStep
	done, unknown []Step
	lost          map[string]*Failure
	writers       map[string]compensator
}

type runKey struct{}

// Start begins a run under a new span. Guarded calls made with the returned context belong to it.
// The caller must call End.
func Start(ctx context.Context, config Config) (context.Context, *Run) {
	run := newRun(config)
	spans := tracer(ctx)
	if config.TracerProvider != nil {
		spans = config.TracerProvider.Tracer(scope)
	}
	agent := cmp.Or(config.Agent, "agent")
	ctx, run.span = spans.Start(ctx, "invoke_agent "+agent, trace.WithAttributes(
		attribute.String("gen_ai.operation.name", "invoke_agent"),
		attribute.String("gen_ai.agent.name", agent),
		attribute.String("retrylens.task.id", run.config.Task)))
	return context.WithValue(ctx, runKey{}, run), run
}

// State is a parked run. It encodes as JSON. The conversation is the caller's to store beside it.
type State struct {
	Task string `json:"task"`
	// Done are the writes that have happened. A resumed run does not send them again.
	Done []Step `json:"done,omitempty"`
	// Waiting says what the run was parked for.
	Waiting string `json:"waiting"`
}

// Resume is Start for a parked run. The task is that of the state, and the budget is fresh.
func Resume(ctx context.Context, config Config, state State) (context.Context, *Run) {
	config.Task = state.Task
	ctx, run := Start(ctx, config)
	run.done = slices.Clone(state.Done)
	for _, step := range state.Done {
		if step.Output != nil {
			run.state(step).output = step.Output
		}
	}
	return ctx, run
}

func newRun(config Config) *Run {
	config.Task = cmp.Or(config.Task, rand.Text())
	config.Budget = Budget{Retries: cmp.Or(config.Budget.Retries, 10), Corrections: cmp.Or(config.Budget.Corrections, 3)}
	run := &Run{config: config, calls: map[callID]*callState{}, lost: map[string]*Failure{}, writers: map[string]compensator{}}
	for _, tool := range config.Tools {
		run.adopt(tool)
	}
	return run
}

func runIn(ctx context.Context) *Run {
	if run, ok := ctx.Value(runKey{}).(*Run); ok {
		return run
	}
	return newRun(Config{})
}

// into makes ctx carry the run, and its span unless ctx is already below it.
func (r *Run) into(ctx context.Context) context.Context {
	if ctx.Value(runKey{}) == r {
		return ctx
	}
	return context.WithValue(trace.ContextWithSpan(ctx, r.span), runKey{}, r)
}

// adopt remembers a tool whose writes the run may have to undo.
func (r *Run) adopt(tool Tool) {
	if writer, ok := tool.(compensator); ok {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.writers[tool.target().name] = writer
	}
}

// Err returns nil while the run can go on. After a denial, an unknown write, the loss of a tool that
// is not optional, or the end of the budget, it returns that *Failure, and no tool runs any more.
func (r *Run) Err() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return asError(r.stop)
}

func (r *Run) hasLost(t *target) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.lost[t.name] != nil
}
