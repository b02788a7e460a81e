package audit

import (
	"reflect"
	"sync"
)

// scratch is the memory for an audit's largest working values. No run points into it, so audits take turns with it.
type scratch struct {
	nodes slab[node]
	units slab[unit]
	calls slab[call]
}

var scratches = sync.Pool{New: func() any { return new(scratch) }}

func (s *scratch) release() {
	s.nodes.reset()
	s.units.reset()
	s.calls.reset()
	scratches.Put(s)
}

// A slab hands out zero values from a block, and starts another when that is full.
type slab[T any] struct {
	block []T
	used  int
}

func (s *slab[T]) next() *T {
	const blockBytes = 64 << 10
	if s.used == len(s.block) {
		s.block, s.used = make([]T, blockBytes/reflect.TypeFor[T]().Size()), 0
	}
	s.used++
	return &s.block[s.used-1]
}

func (s *slab[T]) reset() {
	clear(s.block[:s.used])
	s.used = 0
}
