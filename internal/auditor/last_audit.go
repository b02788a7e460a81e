package auditor

import (
	"maps"
	"time"

	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/run"
	"github.com/retrylens/retrylens/internal/store"
)

// Most runs arrive in several exports. What the audit of an unfinished one stored is kept for the next, which
// would otherwise ask ClickHouse three times. These bound that memory.
const (
	mostLastAudits  = 20_000
	mostKeptFilings = 16
)

// lastAudit is what is stored of a trace. The zero value is that of one that has had no audit.
type lastAudit struct {
	headers  []store.RowHeader
	filed    store.Filed
	hasCases bool

	// pieces and revision show whether another process has had cause to audit the trace since.
	pieces   int
	revision uint32
	at       time.Time
}

// recall tells the jobs what is stored of their traces, where this process can know it: where it is the only
// one that audits, and each piece either is on its first try or was read by the last audit.
func (l *lane) recall(jobs []job) {
	alone := l.Share().Of <= 1
	for i := range jobs {
		j := &jobs[i]
		// Whatever becomes of this audit, the entry is outdated.
		last, kept := l.lastAudits[j.trace]
		delete(l.lastAudits, j.trace)
		if j.last = nil; alone && j.untried > 0 && last.pieces+j.untried == len(j.pieces) && (!kept || last.revision == l.revision.Number) {
			j.last = &last
		}
		j.untried = 0
	}
}

// remember follows a batch that has been through all stages.
func (l *lane) remember(jobs []job, batch *Batch) {
	if time.Since(l.swept) > freshAge {
		l.swept = time.Now()
		maps.DeleteFunc(l.lastAudits, func(_ evidence.TraceID, last lastAudit) bool { return time.Since(last.at) > freshAge })
	}
	unfinished := map[string]*store.Row{}
	for i := range batch.Rows {
		if row := &batch.Rows[i]; row.Run.Outcome == run.Unfinished && len(batch.earlier[row.Run.ID]) <= 1 {
			unfinished[row.Run.ID] = row
		}
	}
	for i := 0; i < len(jobs) && len(unfinished) > 0 && len(l.lastAudits) < mostLastAudits; i++ {
		id := jobs[i].trace.String()
		row := unfinished[id]
		if row == nil || len(batch.filed[id].Places) > mostKeptFilings {
			continue
		}
		// A case that this audit no longer finds is still stored, as withdrawn.
		l.lastAudits[jobs[i].trace] = lastAudit{
			headers: []store.RowHeader{row.RowHeader}, filed: batch.filed[id], hasCases: len(row.Run.Cases) > 0 || !row.HadNoCases,
			pieces: len(jobs[i].pieces), revision: batch.revision, at: time.Now(),
		}
	}
}
