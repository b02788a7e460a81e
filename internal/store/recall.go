package store

import (
	"context"
	"reflect"
	"sync"
	"time"
)

// recallAge bounds how long a write can go unseen that reported failure and landed all the same.
const recallAge = 30 * time.Second

// recollections holds what Recall has loaded, by table and type. A write drops its table's entry.
type recollections struct {
	mutex   sync.Mutex
	byTable map[string]*sync.Map
}

type recollection struct {
	value any
	at    time.Time
}

func (r *recollections) of(table string) *sync.Map {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.byTable == nil {
		r.byTable = map[string]*sync.Map{}
	}
	if r.byTable[table] == nil {
		r.byTable[table] = new(sync.Map)
	}
	return r.byTable[table]
}

func (r *recollections) forget(table string) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	delete(r.byTable, table)
}

// Recall returns what load reads from a table that only serve writes. Where the store is Sole, it asks
// ClickHouse again only after an insert into that table. The type of the value tells the questions about a
// table apart, and the value is shared, so it must not be modified.
func Recall[T any](ctx context.Context, s *Store, table string, load func(context.Context) (T, error)) (T, error) {
	if !s.Sole {
		return load(ctx)
	}
	// What is loaded during an insert goes into a map that the insert then drops.
	known, question := s.recalled.of(table), reflect.TypeFor[T]()
	if found, ok := known.Load(question); ok && time.Since(found.(recollection).at) < recallAge {
		return found.(recollection).value.(T), nil
	}
	value, err := load(ctx)
	if err == nil {
		known.Store(question, recollection{value, time.Now()})
	}
	return value, err
}
