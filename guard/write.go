package guard

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
)

// Write is a tool that changes something. guard retries it only if it Deduplicates. Within a run, a
// write that has succeeded is not sent again with the same arguments: the first output is returned.
//
// In and Out must survive a round trip through JSON. A Write is safe for concurrent use, and must
// not be changed or copied after its first use.
type Write[In, Out any] struct {
	Name string
	// Do makes one attempt, and returns when its context ends.
	Do func(context.Context, In) (Out, error)
	// Deduplicates says that the target documents deduplication, and that Do sends it IdempotencyKey.
	Deduplicates bool
	// ReadBack, if set, looks a write of unknown outcome up in the target.
	ReadBack func(context.Context, In) (out Out, found bool, err error)
	// Reference, if set, gives the business reference by which a person can look the write up.
	Reference func(In) string
	// Compensate, if set, undoes the write. It must be safe to repeat.
	Compensate func(context.Context, In, Out) error
	// Optional lets a run go on without the tool. An unknown outcome stops the run all the same.
	Optional bool
	Policy   Policy

	shared target
}

// Call runs the tool within the Run that ctx carries, or else as a run of its own.
// An error is a *Failure.
func (t *Write[In, Out]) Call(ctx context.Context, in In) (Out, error) {
	out, _, failure := t.call(ctx, in)
	return out, asError(failure)
}

func (t *Write[In, Out]) call(ctx context.Context, in In) (out Out, _ json.RawMessage, _ *Failure) {
	arguments, failure := encodeArguments(in)
	if failure != nil {
		return out, nil, failure
	}
	run := runIn(ctx)
	run.adopt(t)
	step := Step{Tool: t.Name, Arguments: arguments, writes: true}
	if t.Reference != nil {
		step.Reference = t.Reference(in)
	}
	op := t.target().operation(ctx, arguments, true)
	op.declare("retrylens.tool.reference", step.Reference)
	if t.Deduplicates {
		op.key = run.key(t.Name, arguments)
	}
	op.do = func(ctx context.Context) (json.RawMessage, error) {
		got, err := t.Do(ctx, in)
		return keep(&out, got, err)
	}
	sent := false
	output, failure := run.perform(ctx, t.target(), step, func(p *progress) (json.RawMessage, *Failure) {
		sent = true
		output, failure := run.persist(ctx, &op, p)
		// The pause gives a write that is still on its way the time to land before it is looked up.
		if failure != nil && failure.Class == UnknownWrite && t.ReadBack != nil && sleep(ctx, p.notBefore) {
			return t.readBack(ctx, run, step, in, &out, failure)
		}
		return output, failure
	})
	if failure == nil && !sent {
		failure = Classify(json.Unmarshal(output, &out))
	}
	return out, output, failure
}

// readBack settles an unknown outcome, if the target can be asked.
func (t *Write[In, Out]) readBack(ctx context.Context, run *Run, write Step, in In, out *Out, unknown *Failure) (json.RawMessage, *Failure) {
	var happened bool
	op := toolOperation(ctx, t.Name+".read_back", t.target().policy, write.Arguments, false)
	op.declare("retrylens.tool.reads_back", t.Name)
	op.do = func(ctx context.Context) (json.RawMessage, error) {
		got, found, err := t.ReadBack(ctx, in)
		if happened = found; err == nil && !found {
			return json.RawMessage(`{"found":false}`), nil
		}
		return keep(out, got, err)
	}
	output, failure := run.persist(ctx, &op, &progress{})
	switch {
	case failure != nil:
		return nil, unknown
	case !happened:
		return nil, &Failure{Class: Transient, Reason: unknown.why() + ", and a look-up shows that it did not happen", NotApplied: true, Err: unknown.Err}
	}
	return output, nil
}

// compensator is a Write of any types.
type compensator interface {
	// compensation returns nil if the tool has none.
	compensation(ctx context.Context, run *Run, done Step) *operation
}

func (t *Write[In, Out]) compensation(ctx context.Context, run *Run, done Step) *operation {
	if t.Compensate == nil {
		return nil
	}
	op := toolOperation(ctx, t.Name+".compensate", t.target().policy, done.Arguments, true)
	op.key, op.unbudgeted = run.key(op.tool, done.Arguments), true
	op.declare("retrylens.tool.compensates", t.Name)
	op.declare("retrylens.tool.reference", done.Reference)
	op.do = func(ctx context.Context) (json.RawMessage, error) {
		var in In
		var out Out
		if err := json.Unmarshal([]byte("["+done.Arguments+","+string(done.Output)+"]"), &[]any{&in, &out}); err != nil {
			return nil, &Failure{Class: Permanent, Reason: "the record of the write cannot be read", Err: err}
		}
		return nil, t.Compensate(ctx, in, out)
	}
	return &op
}

func (t *Write[In, Out]) target() *target { return t.shared.init(t.Name, t.Optional, t.Policy) }

func (t *Write[In, Out]) dispatch(ctx context.Context, arguments string) (json.RawMessage, *Failure) {
	return decodeAndCall(ctx, t.Name, arguments, t.call)
}

// key depends on the task and not on the run, so that a task started over sends the same keys.
func (r *Run) key(tool, arguments string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %s", r.config.Task, tool, arguments))
	return hex.EncodeToString(sum[:16])
}
