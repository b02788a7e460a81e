package scope

import (
	"context"
	"sync/atomic"
)

type pickedKey struct{}

type picked struct {
	Scope
	applied atomic.Bool
}

// Within narrows every read of runs, cases and alerts under the returned context. The zero Scope widens them again.
func Within(ctx context.Context, s Scope) context.Context {
	return context.WithValue(ctx, pickedKey{}, &picked{Scope: s})
}

// Apply returns the scope to which a read must keep.
func Apply(ctx context.Context) Scope {
	p, ok := ctx.Value(pickedKey{}).(*picked)
	if !ok {
		return Scope{}
	}
	p.applied.Store(true)
	return p.Scope
}

// Applied reports whether some read has kept to the scope, so that an answer can say when none has.
func Applied(ctx context.Context) bool {
	p, ok := ctx.Value(pickedKey{}).(*picked)
	return ok && p.applied.Load()
}
