package audit

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/retrylens/retrylens/internal/audit/dialect"
	"github.com/retrylens/retrylens/internal/audit/failure"
	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/run"
)

// A send is one occasion on which a call's write may have reached its target.
type send struct {
	start, end int64
	// path is empty when no request is in the evidence.
	path    string
	keyHash string
	// failure is nil when the caller saw a success.
	failure *failure.Failure
	// arrived is set when the tap or an MCP server saw the target accept a write that the caller gave up on.
	arrived bool
	try     *try
	spanIDs []string
}

func (s *send) uncertain() bool { return s.failure != nil && s.failure.Uncertain() }

// findCases marks the unknown writes and opens a case for each, and for each failed compensation.
func (t *trace) findCases(runID string) []run.Case {
	var cases []run.Case
	seen := map[string]bool{}
	for _, c := range t.calls {
		if c.Target.Kind != run.ToolTarget || c.Effect == run.Read {
			continue
		}
		c.WritesByName, c.Reference = c.writesByName(), c.declaredReference()
		sends := c.sends()
		c.Writes = c.Effect == run.Write || len(sends) > 0 && !c.WritesByName
		found, ok := t.unknownWrite(c, sends)
		if !ok && c.Compensates != "" && c.last().failure != nil {
			found, ok = run.Case{Kind: run.FailedCompensationCase, Step: run.Stopped, At: c.Start, SpanIDs: c.Last().SpanIDs}, true
			found.Cause = cmp.Or(c.Last().Cause, string(c.Last().Failure))
		}
		if !ok {
			continue
		}
		found.Tool, found.Call, found.Arguments, found.ArgumentsHash = c.Target.Name, c.number, c.Arguments, c.ArgumentsHash
		found.Undeclared, found.ByName, found.Reference = c.Effect == run.Undeclared, c.WritesByName, c.ReferenceToLookUp()
		// The id holds nothing that a late span changes, as long as tool and arguments tell the writes apart.
		identity := runID + "\x00" + c.Target.Name + "\x00" + c.ArgumentsHash
		if c.ArgumentsHash == "" || seen[identity] {
			identity += c.units[0].top.id()
		}
		seen[identity] = true
		found.ID = run.CaseID(identity)
		cases = append(cases, found)
	}
	return cases
}

// isWrite reports whether a request is the write of a tool with the given effect.
func isWrite(x *dialect.HTTP, effect run.Effect) bool {
	if effect == run.Write {
		return x.Unsafe() && !x.IsProviderAPI() && !x.IsLogin()
	}
	return x.Writes()
}

func (c *call) sends() []send {
	byHTTP := slices.ContainsFunc(c.units, func(u *unit) bool {
		return slices.ContainsFunc(u.exchanges, func(x *exchange) bool { return isWrite(&x.HTTP, c.Effect) })
	})
	isKnownWrite := byHTTP || c.namesAWrite()
	tryOf := map[*exchange]*try{}
	var sends []send
	for _, try := range c.tries {
		tryOf[try.exchange] = try
		// A try with no request of its own is a send if the write does not go by visible HTTP.
		unseen := try.exchange == nil && (try.untimed || len(try.unit.exchanges) == 0)
		if unseen && isKnownWrite || !byHTTP && (c.Effect == run.Write || c.WritesByName) && !try.unit.holdsFailedUnit(try) {
			sends = append(sends, send{try.start, try.end, "", try.attempt.KeyHash, try.failure, try.isFinal && try.unit.doneByServer(), try, try.spanIDs})
		}
	}
	for _, u := range c.units {
		for _, x := range u.exchanges {
			if isWrite(&x.HTTP, c.Effect) && !x.lostRace {
				sends = append(sends, u.sendOf(x, tryOf[x]))
			}
		}
	}
	slices.SortStableFunc(sends, func(a, b send) int { return cmp.Compare(a.start, b.start) })
	return sends
}

// writesByName reports whether only its name can say that an undeclared tool writes, and does.
func (c *call) writesByName() bool {
	if c.Effect != run.Undeclared || run.NamedEffect(c.Target.Name) != run.Write || c.namesAWrite() || onlySoundsLikeAWrite(c.Target.Name, c.Arguments) {
		return false
	}
	return !slices.ContainsFunc(c.units, func(u *unit) bool {
		return u.holdsUnits || slices.ContainsFunc(u.exchanges, func(x *exchange) bool { return !x.IsMCPTransport() && !u.Tool.OverMCP })
	})
}

// onlySoundsLikeAWrite recognises a handoff between agents, and the calculator among the tools that are called add.
func onlySoundsLikeAWrite(tool, arguments string) bool {
	values := func() []gjson.Result { return gjson.Get(arguments, "@values|@flatten").Array() }
	isNumber := func(value gjson.Result) bool { return value.Type == gjson.Number }
	if strings.HasPrefix(tool, "transfer_to_") || strings.HasPrefix(tool, "transfer_back_to_") {
		return !slices.ContainsFunc(values(), isNumber)
	}
	return strings.HasPrefix(tool, "add") && (len(run.Nouns(tool)) == 0 || slices.Contains(run.Nouns(tool), "number")) &&
		len(slices.DeleteFunc(values(), isNumber)) == 0
}

// doneByServer reports whether an MCP server's own span shows that it finished a call, whatever its client saw.
func (u *unit) doneByServer() bool {
	return u.leaf != u.top && u.leaf.record.SpanKind == evidence.Server && !u.leaf.Error.Failed
}

// holdsFailedUnit reports whether a tool's failure was that of a call that it made, which has
// its own case if it is a write.
func (u *unit) holdsFailedUnit(try *try) bool {
	return try.isFinal && u.failure != nil && u.failedInside
}

// namesAWrite reports whether one of the call's errors names a request that writes.
func (c *call) namesAWrite() bool {
	return slices.ContainsFunc(c.tries, func(try *try) bool {
		method, url := failure.RequestIn(try.err)
		return method != "" && (&dialect.HTTP{Method: method, URL: url}).Writes() && !try.unit.failedInside
	})
}

func (u *unit) sendOf(x *exchange, try *try) send {
	s := send{x.start, x.end, x.Path(), cmp.Or(x.KeyHash, u.HTTP.KeyHash), nil, x.served() || x == u.final && u.doneByServer(), try, x.spanIDs}
	if try != nil {
		s.spanIDs = try.spanIDs
	}
	// A tool that gave up while its request was still under way does not know how that ended.
	gaveUp := u.failure != nil && u.failure.Uncertain() && (x.end > u.end+slack || x.IsMCPTransport() && x == u.final)
	switch {
	case try != nil && try.failure != nil && (x.failed() || try.failure.Class == run.UnknownWrite), gaveUp && try != nil:
		s.failure = try.failure
	case gaveUp:
		s.failure = u.failure
	case x.failed():
		verdict := u.classify(x, dialect.Error{})
		s.failure = &verdict
	}
	return s
}

func (t *trace) unknownWrite(c *call, sends []send) (run.Case, bool) {
	tool := c.units[0].tool
	unknown := func(s send) bool {
		rolledBack := tool.Timeout == run.TimeoutNotApplied && s.failure != nil &&
			(s.failure.Cause == failure.Timeout || s.failure.Cause == failure.Cancelled)
		return s.uncertain() && !rolledBack
	}
	at := slices.IndexFunc(sends, unknown)
	if at < 0 {
		return run.Case{}, false
	}
	first := sends[at]
	found := run.Case{
		Kind: run.UnknownWriteCase, At: evidence.Time(first.start), Step: run.Stopped, ReadBackTool: tool.ReadBack,
		Cause: cmp.Or(first.failure.Cause, "unknown outcome"),
	}
	lookups := t.readBacks(c, first)
	var doubt *send
	for i := range sends[at:] {
		s := &sends[at+i]
		if differ(s.path, first.path) || s.failure != nil && s.failure.Cause == failure.Unsent {
			continue
		}
		found.SpanIDs = append(found.SpanIDs, s.spanIDs...)
		if doubt != nil && found.Step != run.BlindRetry {
			found.Step = stepBetween(doubt, s, lookups)
		}
		if s.failure == nil || s.arrived {
			found.AtLeast++
		}
		if s.failure == nil || unknown(*s) {
			found.AtMost++
		}
		if unknown(*s) {
			doubt = s
			if s.try != nil && s.try.failure != nil {
				s.try.attempt.Failure = run.UnknownWrite
			}
		}
	}
	if len(lookups) > 0 {
		found.ReadBackTool = lookups[0].tool
		if found.Step == run.Stopped {
			found.Step = run.ReadBack
		}
	}
	if found.Step == run.SameKey {
		found.AtLeast = min(found.AtLeast, 1)
		if tool.Deduplicates {
			found.AtMost, found.Deduplicated = 1, found.AtLeast == 1
		}
	}
	return found, true
}

func stepBetween(doubt, next *send, lookups []lookup) run.Step {
	switch {
	case doubt.keyHash != "" && doubt.keyHash == next.keyHash:
		return run.SameKey
	case slices.ContainsFunc(lookups, func(l lookup) bool { return follows(l.start, doubt.end) && follows(next.start, l.end) }):
		return run.ReadBack
	}
	return run.BlindRetry
}

// A lookup is a read that can have shown whether a write happened.
type lookup struct {
	tool       string
	start, end int64
}

// readBacks returns the lookups of a write that were answered after it was first in doubt.
func (t *trace) readBacks(write *call, doubt send) (lookups []lookup) {
	from, _ := slices.BinarySearchFunc(t.units, write.units[0].Start, func(u *unit, start int64) int { return cmp.Compare(u.Start, start) })
	const furthest = 2000
	for _, u := range t.units[from:min(len(t.units), from+furthest)] {
		if u.Role != dialect.Tool || u.call == nil {
			continue
		}
		answered := u.failure == nil || u.failure.Status == http.StatusNotFound
		if u.call != write && answered && follows(u.Start, doubt.end) && u.isNamedReadBack(write) {
			lookups = append(lookups, lookup{u.Target.Name, u.Start, u.end})
			continue
		}
		for _, x := range u.exchanges {
			if x.Method == http.MethodGet && run.InCollection(x.Path(), doubt.path) && follows(x.start, doubt.end) && (!x.failed() || x.Status == http.StatusNotFound) {
				lookups = append(lookups, lookup{u.Target.Name, x.start, x.end})
			}
		}
	}
	return lookups
}

// isNamedReadBack goes by declarations, else by a tool that reads the same kind of thing by the same identifier.
func (u *unit) isNamedReadBack(write *call) bool {
	if u.Tool.Declared.ReadsBack == write.Target.Name {
		return true
	}
	if declared := write.units[0].tool.ReadBack; declared != "" {
		return u.Target.Name == declared
	}
	return u.tool.Effect != run.Write && run.ReadsSameThing(u.Target.Name, u.Tool.Arguments, write.Target.Name, write.Arguments)
}

// declaredReference returns the business reference that the tool table or the span names.
func (c *call) declaredReference() string {
	first := c.units[0]
	if first.tool.Reference != "" {
		if value := gjson.Get(c.Arguments, first.tool.Reference); value.Exists() {
			return value.String()
		}
		// LangChain records a single argument as its bare value.
		if c.Arguments != "" && gjson.Parse(c.Arguments).Type != gjson.JSON {
			return c.Arguments
		}
	}
	return first.Tool.Declared.Reference
}
