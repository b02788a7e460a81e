package replica

import (
	"context"

	"github.com/retrylens/retrylens/internal/store"
)

// member is one serve among those that share a database.
type member struct {
	ID   uint64   `ch:"id"`
	Jobs []string `ch:"jobs"`
}

// writeBeat says that a member is alive, or that it has stopped.
func (g *Group) writeBeat(ctx context.Context, m member, gone bool) error {
	return g.store.Insert(ctx, "replicas", store.Column{Name: "id", Values: []uint64{m.ID}},
		store.Column{Name: "jobs", Values: [][]string{m.Jobs}}, store.Column{Name: "gone", Values: []bool{gone}})
}

// readLive lists the members that had a heartbeat within their lifetime, by id.
func (g *Group) readLive(ctx context.Context) (live []member, err error) {
	err = g.store.Conn.Select(ctx, &live, `SELECT id, jobs FROM replicas FINAL
		WHERE NOT gone AND seen > now64(9) - toIntervalMillisecond(?) ORDER BY id`, lifetime.Milliseconds())
	return live, err
}
