package audit

import (
	"cmp"
	"net/http"
	"slices"
	"time"

	"github.com/retrylens/retrylens/internal/audit/dialect"
	"github.com/retrylens/retrylens/internal/audit/failure"
	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/run"
)

// A try is one attempt while the audit works on it.
type try struct {
	unit *unit
	// exchange is nil when no request of the try is in the evidence.
	exchange   *exchange
	start, end int64
	untimed    bool
	// isFinal marks the try that ended its unit.
	isFinal bool
	failure *failure.Failure
	err     string
	spanIDs []string
	// then is how the next try came about.
	then    repeat
	attempt *run.Attempt
}

// A repeat is the step from one try to the next.
type repeat struct {
	by dialect.Retrier
	// depth orders the layers: the higher in the trace, the further out.
	depth int
	wait  *time.Duration
	site
}

func waitBetween(end, start int64) *time.Duration {
	wait := time.Duration(max(start-end, 0))
	return &wait
}

// A resendFinder opens one unit into its tries.
type resendFinder struct {
	unit  *unit
	tries []*try
	// open holds, by address, the failed requests that were not yet resent; latest the last of any outcome.
	open   map[string][]*exchange
	latest map[string]*exchange
	// arrived says, by address, whether the last request succeeded. It is made when first needed.
	arrived map[string]bool
	// previous is the request before, which may be of the call's unit before.
	previous *exchange
	// sdkCounts says that the SDK's retry header rises somewhere in the call.
	sdkCounts bool
	// beneath holds the lines that announce retries within one request's span.
	beneath map[*node][]*retryLine
}

// findTries returns a unit's tries: one for each request that was resent, and a final one.
func findTries(u *unit, previous *exchange, sdkCounts bool) []*try {
	f := resendFinder{unit: u, previous: previous, sdkCounts: sdkCounts}
	if len(u.exchanges) > 1 {
		f.open, f.latest = map[string][]*exchange{}, map[string]*exchange{}
	}
	// A hook's model span is one request, and the hook saw the others: a count or a log line would only repeat them.
	if u.Hook == evidence.HookRequest && len(u.exchanges) == 1 {
		f.addFinal()
		f.tries[0].spanIDs = slices.Compact(slices.Sorted(slices.Values(f.tries[0].spanIDs)))
		return f.tries
	}
	f.findLinesBeneath()
	for _, x := range u.exchanges {
		f.see(x)
	}
	f.addAmbiguous()
	f.addFinal()
	f.addLogged()
	f.addCounted()
	return f.tries
}

func (f *resendFinder) findLinesBeneath() {
	for _, line := range f.unit.leaf.lines {
		// Where the tap or a library further down shows each try, the lines fall between those.
		if line.request != nil && len(line.request.requests) <= 1 {
			if f.beneath == nil {
				f.beneath = map[*node][]*retryLine{}
			}
			f.beneath[line.request], line.counted = append(f.beneath[line.request], line), true
		}
	}
}

func (f *resendFinder) see(x *exchange) {
	if x.neverArrived {
		f.resent(x, repeat{by: dialect.Retrier{Layer: run.UnknownLayer}, depth: withinUnit})
		return
	}
	repeated, line := f.repeatedBy(x)
	if repeated != nil {
		step := f.whoResent(repeated, x, line)
		step.wait = waitBetween(repeated.end, x.start)
		resent := f.resent(repeated, step)
		if line != nil {
			line.counted = true
			resent.spanIDs = append(resent.spanIDs, line.node.id())
		}
	}
	hidden, by := f.hiddenBefore(x, repeated)
	announced := f.beneath[x.node]
	if by.Layer == run.HTTPLayer {
		hidden -= len(announced)
	}
	for range hidden {
		f.tries = append(f.tries, f.untimed(x.start, x.end, x.spanIDs, by))
	}
	for _, line := range announced {
		f.tries = append(f.tries, f.logged(x.start, line))
		x.start = line.at
	}
	f.previous = x
	if f.open != nil {
		f.latest[x.address()] = x
		if x.failed() && !x.lostRace {
			f.open[x.address()] = append(f.open[x.address()], x)
		}
	}
}

// repeatedBy returns the earlier request that x resends, and the log line that announced it.
func (f *resendFinder) repeatedBy(x *exchange) (*exchange, *retryLine) {
	canRepeat := func(earlier *exchange) bool {
		return earlier != nil && !earlier.used && follows(x.start, earlier.end) && !differ(earlier.Body, x.Body)
	}
	if f.open == nil {
		return nil, nil
	}
	open := f.open[x.address()]
	for i := len(open) - 1; i >= max(0, len(open)-recentCalls); i-- {
		if earlier := open[i]; canRepeat(earlier) {
			f.open[x.address()] = slices.Delete(open, i, i+1)
			if f.isChallenge(earlier, x) || f.isPoll(earlier) {
				return nil, nil
			}
			return earlier, lineBetween(f.unit.leaf.lines, earlier.end, x.start)
		}
	}
	// A request that looks answered was resent all the same if a log line or the SDK says so.
	if earlier := f.latest[x.address()]; canRepeat(earlier) && !earlier.redirected() {
		line := lineBetween(f.unit.leaf.lines, earlier.end, x.start)
		if line != nil || earlier.SDKRetry >= 0 && x.SDKRetry > earlier.SDKRetry || x.Resends > earlier.Resends {
			return earlier, line
		}
	}
	return nil, nil
}

// isChallenge reports whether a request was refused once for lack of credentials and then got past that.
func (f *resendFinder) isChallenge(earlier, next *exchange) bool {
	asksToLogIn := func(x *exchange) bool {
		return x != nil && (x.Status == http.StatusUnauthorized || x.Status == http.StatusProxyAuthRequired)
	}
	isFirst := len(f.tries) == 0 || !asksToLogIn(f.tries[len(f.tries)-1].exchange)
	return asksToLogIn(earlier) && !asksToLogIn(next) && isFirst
}

// isPoll reports whether a tool asked for something that was not there yet, and went on to get it.
func (f *resendFinder) isPoll(x *exchange) bool {
	if f.unit.Role != dialect.Tool || x.Status != http.StatusNotFound || x.Unsafe() {
		return false
	}
	if f.arrived == nil {
		f.arrived = map[string]bool{}
		for _, other := range f.unit.exchanges {
			f.arrived[other.address()] = !other.failed()
		}
	}
	return f.arrived[x.address()]
}

// hiddenBefore counts the resends that x's own counters prove and that no evidence shows.
func (f *resendFinder) hiddenBefore(x, repeated *exchange) (int, dialect.Retrier) {
	before := cmp.Or(repeated, f.previous)
	unseen := func(count int, counter func(*exchange) int) int {
		if before != nil && counter(before) <= count {
			return count - counter(before) - 1
		}
		return count
	}
	if hidden := unseen(x.SDKRetry, func(x *exchange) int { return max(x.SDKRetry, 0) }); hidden > 0 {
		return hidden, f.unit.sdk()
	}
	if before != nil && before.Resends == x.Resends && x.Resends > 0 {
		return x.Resends, dialect.Retrier{Layer: run.HTTPLayer}
	}
	if hidden := unseen(x.Resends, func(x *exchange) int { return x.Resends }); hidden > 0 {
		return hidden, dialect.Retrier{Layer: run.HTTPLayer}
	}
	if len(x.node.requests) <= 1 {
		return dialect.ResendsInError(x.err.Message)
	}
	return 0, dialect.Retrier{}
}

func (f *resendFinder) resent(x *exchange, then repeat) *try {
	x.used = true
	verdict := f.unit.classifyEarlier(x)
	resent := &try{
		unit: f.unit, exchange: x, start: x.start, end: x.end, failure: &verdict,
		err: x.err.Message, spanIDs: slices.Clone(x.spanIDs), then: then,
	}
	f.tries = append(f.tries, resent)
	return resent
}

func (f *resendFinder) untimed(start, end int64, spanIDs []string, by dialect.Retrier) *try {
	return &try{
		unit: f.unit, start: start, end: end, untimed: true, failure: &failure.Failure{Class: run.Unclassified},
		spanIDs: spanIDs, then: repeat{by: by, depth: withinUnit},
	}
}

// addAmbiguous counts the failures that overlap the unit's other requests. Each stands for an
// equal one of its own that went to another run.
func (f *resendFinder) addAmbiguous() {
	u := f.unit
	if u.Role != dialect.Model || !slices.ContainsFunc(u.exchanges, func(x *exchange) bool { return x.node.isAmbiguous() }) {
		return
	}
	for _, x := range u.exchanges {
		if x.failed() && !x.used && !x.lostRace && x != u.final {
			f.resent(x, repeat{by: u.inside(), depth: withinUnit})
		}
	}
}

func (f *resendFinder) addFinal() {
	u := f.unit
	final := &try{unit: u, exchange: u.final, start: u.Start, end: u.end, isFinal: true, failure: u.failure, err: u.Error.Message}
	if last := f.previous; u.Role == dialect.Model && u.final == nil && len(u.exchanges) > 0 && last != nil && !last.used && !last.lostRace {
		f.resent(last, repeat{by: u.inside(), depth: withinUnit})
		final.start, final.untimed = min(last.end, u.end), true
	}
	if u.Role == dialect.Tool && u.failure == nil && len(f.tries) == 0 {
		// Of a tool's several requests, its write says most about it.
		if at := slices.IndexFunc(u.exchanges, func(x *exchange) bool { return x.Writes() && !x.failed() }); at >= 0 {
			final.exchange = u.exchanges[at]
		}
	}
	final.spanIDs = slices.Clip(u.spanIDs)
	if x := final.exchange; x != nil {
		x.used = true
		final.spanIDs = slices.Concat(u.spanIDs, x.spanIDs)
		final.err = cmp.Or(final.err, x.err.Message)
		if u.Role == dialect.Model || len(f.tries) > 0 {
			final.start, final.end = x.start, x.end
		}
	}
	f.tries = append(f.tries, final)
}

// addLogged adds a try for each retry line that no visible resend accounts for.
func (f *resendFinder) addLogged() {
	u := f.unit
	if len(u.leaf.lines) == 0 {
		return
	}
	// A line and a resend that missed each other in time are still one retry.
	unannounced := len(f.tries) - 1
	for _, line := range u.leaf.lines {
		if line.counted {
			unannounced--
		}
	}
	seen := f.tries
	f.tries = nil
	for _, line := range u.leaf.lines {
		for len(seen) > 1 && seen[0].end < line.at {
			f.tries, seen = append(f.tries, seen[0]), seen[1:]
		}
		next := seen[0]
		beneathRequest := next.exchange != nil && next.exchange.start < line.at && line.at < next.exchange.end
		if line.counted || line.Layer == run.SDKLayer && u.Role == dialect.Tool && u.holdsUnits {
			continue
		}
		if !beneathRequest && unannounced > 0 {
			unannounced--
			continue
		}
		f.tries = append(f.tries, f.logged(next.start, line))
		if next.start < line.at && line.at < next.end {
			next.start, next.untimed = line.at, true
		}
	}
	f.tries = append(f.tries, seen...)
}

// logged is the try that failed before line.
func (f *resendFinder) logged(start int64, line *retryLine) *try {
	logged := f.untimed(min(start, line.at), line.at, []string{line.node.id()}, line.Retrier)
	verdict := failure.Classify(f.unit.Target.Kind, 0, line.Error) // The unit's own status is the last try's.
	logged.failure, logged.err = &verdict, line.Error
	return logged
}

// addCounted adds the tries that the unit's own resend count or error proves.
func (f *resendFinder) addCounted() {
	u := f.unit
	resends, by := u.HTTP.Resends, u.inside()
	if inError, named := dialect.ResendsInError(u.Error.Message); inError > resends && !u.holdsUnits && !u.leaf.standIn {
		resends, by = inError, named
	}
	missing := resends + 1 - len(f.tries)
	if missing <= 0 {
		return
	}
	first := f.tries[0]
	first.untimed = first.untimed || first.exchange == nil
	counted := make([]*try, missing, missing+len(f.tries))
	for i := range counted {
		counted[i] = f.untimed(u.Start, first.end, u.spanIDs, by)
	}
	f.tries = append(counted, f.tries...)
}
