package join

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/retrylens/retrylens/internal/evidence"
)

const (
	// maxSkew is how far the agent's clock may be from the tap's for a join by response id.
	maxSkew = int64(time.Minute)
	// Ids shorter than shortID can repeat (Ollama's have three digits), so their times must agree too.
	shortID = 16
	// slack is how far a span's edge may be from its request's, where nothing better joins them.
	slack = evidence.TapSkew
	// usageSlack is wider, as equal token counts say much, and a stream's span ends when it is consumed.
	usageSlack = int64(5 * time.Second)
	// afterwork is how long a span that encloses a request may go on after it.
	afterwork = int64(2 * time.Second)
)

type (
	request = TapRequest
	attempt = UntappedAttempt
)

// The grounds for a match, the best first.
const (
	byResponseID = iota
	byUsage
	byTime
	// A request that was resent is best placed by its resend, so its own times count last.
	byTimeOfResent
	byEnclosure
)

type pair struct {
	request *request
	attempt *attempt
	ground  int
	// lead is the time from the attempt's start to the first of the chain's requests in it.
	lead int64
}

func (p pair) gap() int64 { return max(p.attempt.End-p.request.End, p.request.End-p.attempt.End) }

// An attemptKey names an attempt by its end or by its response id.
type attemptKey struct {
	run        evidence.TraceID
	end        int64
	responseID string
}

func (p pair) key() attemptKey {
	if p.ground == byResponseID {
		return attemptKey{run: p.attempt.Run, responseID: p.attempt.ResponseID}
	}
	return attemptKey{run: p.attempt.Run, end: p.attempt.End}
}

type matcher struct {
	// requests are ordered by start, and so is each chain.
	requests []request
	chains   map[evidence.TraceID][]*request
	// taken holds the attempts that have their request, though their run may not show it yet.
	taken  map[attemptKey]int
	joined []request
}

// match returns the requests that it could give a run. An attempt is matched with its last
// request, and the resends before that follow. Attempts are ordered by end.
func match(requests []request, attempts []attempt, now int64) []request {
	m := matcher{requests: requests, chains: map[evidence.TraceID][]*request{}, taken: map[attemptKey]int{}}
	for i := range requests {
		r := &requests[i]
		if !r.Chain.IsZero() {
			m.chains[r.Chain] = append(m.chains[r.Chain], r)
		}
		if r.AttemptEnd != 0 {
			m.taken[attemptKey{run: r.Run, end: r.AttemptEnd}]++
			m.taken[attemptKey{run: r.Run, responseID: r.ResponseID}]++
		}
	}
	pairs := m.pairs(attempts, now)
	for _, chain := range m.chains {
		m.follow(chain)
	}
	slices.SortStableFunc(pairs, func(a, b pair) int {
		return cmp.Or(cmp.Compare(a.ground, b.ground), cmp.Compare(a.gap()+a.lead, b.gap()+b.lead))
	})
	// Parallel attempts of one run can end in the same millisecond, and so share a key.
	twins := map[attemptKey]int{}
	for _, a := range attempts {
		twins[attemptKey{run: a.Run, end: a.End}]++
		twins[attemptKey{run: a.Run, responseID: a.ResponseID}]++
	}
	used, atHome := map[*attempt]bool{}, map[*request]bool{}
	var tools []pair
	for _, p := range pairs {
		if p.request.Run == p.attempt.Run {
			used[p.attempt] = true // The request followed its resend here.
		}
		if !p.request.Run.IsZero() || atHome[p.request] || used[p.attempt] || m.taken[p.key()] >= twins[p.key()] {
			continue
		}
		used[p.attempt] = true
		if atHome[p.request] = p.attempt.Run == p.request.Home; atHome[p.request] {
			continue
		}
		p.request.AttemptEnd = p.attempt.End
		m.join(p.request, p.attempt.Run, runStart(p))
		m.follow(m.chains[p.request.Chain])
		if p.attempt.Model == "" {
			tools = append(tools, p)
		}
	}
	m.followEqualRequests(now)
	for _, p := range tools {
		m.gatherToolRequests(p, attempts)
	}
	return m.joined
}

// runStart moves the run's start to the tap's clock, by the least that fits the request into its attempt.
func runStart(p pair) int64 {
	skew := max(p.request.End-p.attempt.End, 0) + min(p.request.Start-p.attempt.Start, 0)
	if p.attempt.Start > p.request.End {
		// The agent's clock is ahead by so much that only the ends can be compared.
		skew = p.request.End - p.attempt.End
	}
	return p.attempt.RunStart + skew
}

func (m *matcher) join(r *request, run evidence.TraceID, runStart int64) {
	r.Run, r.RunStart = run, runStart
	m.joined = append(m.joined, *r)
}

func (m *matcher) pairs(attempts []attempt, now int64) []pair {
	byID := map[string][]*attempt{}
	for i := range attempts {
		if id := attempts[i].ResponseID; id != "" {
			byID[id] = append(byID[id], &attempts[i])
		}
	}
	var pairs []pair
	for i := range m.requests {
		r := &m.requests[i]
		if !r.Run.IsZero() {
			continue
		}
		for _, a := range slices.Concat(byID[r.ResponseID], byID[r.RequestID]) {
			if p := (pair{request: r, attempt: a, ground: byResponseID}); p.gap() <= maxSkew && len(a.ResponseID) >= shortID || p.gap() <= usageSlack && holds(a, r) {
				pairs = append(pairs, p)
			}
		}
		// A guess waits until the telemetry that would make it needless has had its time.
		if now < r.Settles {
			continue
		}
		first, _ := slices.BinarySearchFunc(attempts, r.End-slack, func(a attempt, end int64) int { return cmp.Compare(a.End, end) })
		for j := first; j < len(attempts) && attempts[j].End <= r.End+usageSlack; j++ {
			if p, fits := m.guess(r, &attempts[j]); fits {
				pairs = append(pairs, p)
			}
		}
	}
	return pairs
}

func holds(a *attempt, r *request) bool { return a.Start-slack <= r.Start && r.End <= a.End+slack }

// guess reports whether a request can be the last of an attempt that has no response id.
func (m *matcher) guess(r *request, a *attempt) (p pair, fits bool) {
	chain := m.chains[r.Chain]
	resentWithin := func(later *request) bool { return later.Start > r.Start && holds(a, later) && later.Start < a.End }
	// Python's instrumentations often end a cancelled call's span with neither an error nor an answer.
	agrees := a.Failed == r.Failed || r.Failed && a.Model != "" && a.ResponseID == "" && a.Input+a.Output == 0
	if a.ResponseID != "" && r.ResponseID != "" && !idOfFramework(a.ResponseID) || !agrees && a.Model != "" ||
		!sameModel(a.Model, r.Model) || !holds(a, r) || slices.ContainsFunc(chain, resentWithin) {
		return p, false
	}
	p = pair{request: r, attempt: a, ground: byTime}
	if first := slices.IndexFunc(chain, func(sibling *request) bool { return sibling == r || sibling.Start >= a.Start }); first >= 0 {
		p.lead = max(chain[first].Start-a.Start, a.Start-chain[first].Start)
	}
	if a.Input+a.Output > 0 && r.Input+r.Output > 0 {
		// Some instrumentation leaves the cache out of the input, and some the reasoning out of the output.
		p.ground = byUsage
		return p, (a.Input == r.Input || a.Input == r.Input-r.Cached) && a.Output <= r.Output
	}
	if !agrees || a.End > r.End+slack {
		// A tool can work on after its last request, and can return that request's failure as its result.
		p.ground = byEnclosure
		return p, (a.Model == "" || a.Failed) && a.Start <= r.Start && r.End <= a.End && a.End <= r.End+afterwork
	}
	if a.Failed != r.Failed {
		p.ground = byEnclosure
	} else if len(chain) > 0 && r != chain[len(chain)-1] {
		p.ground = byTimeOfResent
	}
	return p, true
}

// idOfFramework recognises the ids that LangChain and the Vercel AI SDK make up where they have none.
func idOfFramework(id string) bool {
	return strings.HasPrefix(id, "run-") || strings.HasPrefix(id, "lc_run-") || strings.HasPrefix(id, "aitxt-") || strings.HasPrefix(id, "aiobj-")
}

// sameModel allows for a provider's prefix and a date, and takes two tools for the same.
func sameModel(a, b string) bool {
	if a == "" || b == "" {
		return a == b
	}
	// The span of a failed call may not name its model.
	return a == "unknown" || strings.Contains(a, b) || strings.Contains(b, a)
}

// follow gives the failed requests of a chain the run of the next one that has a run, unless they
// came before that run began: then they were another run's.
func (m *matcher) follow(chain []*request) {
	var next *request
	for _, r := range slices.Backward(chain) {
		if next != nil && r.Run.IsZero() && r.Home != next.Run && r.Start >= next.RunStart-slack && r.End >= next.RunStart {
			m.join(r, next.Run, next.RunStart)
		}
		if !r.Run.IsZero() {
			next = r
		}
	}
}

// followEqualRequests places the failures that are left over where the chains of two clients
// crossed, since both sent the same request at the same time.
func (m *matcher) followEqualRequests(now int64) {
	const nearest = 512
	later := map[string][]*request{}
	for i := len(m.requests) - 1; i >= 0; i-- {
		r := &m.requests[i]
		equal := later[r.Fingerprint]
		if !r.Run.IsZero() {
			later[r.Fingerprint] = append(equal, r)
			continue
		}
		for _, next := range slices.Backward(equal[max(len(equal)-nearest, 0):]) {
			if r.Failed && now >= r.Settles && r.Home != next.Run && r.Start >= next.RunStart && r.End <= next.Start {
				m.join(r, next.Run, next.RunStart)
				break
			}
		}
	}
}

// gatherToolRequests joins the other requests that a tool made to the same upstream, such as the
// loser of a hedge, unless another tool was running that could have made them.
func (m *matcher) gatherToolRequests(last pair, attempts []attempt) {
	first, _ := slices.BinarySearchFunc(m.requests, last.attempt.Start, func(r request, start int64) int { return cmp.Compare(r.Start, start) })
	for i := first; i < len(m.requests) && m.requests[i].Start < last.attempt.End; i++ {
		r := &m.requests[i]
		if !r.Run.IsZero() || r.Home == last.attempt.Run || r.Model != "" || r.Upstream != last.request.Upstream || r.End > last.attempt.End+slack {
			continue
		}
		if !slices.ContainsFunc(attempts, func(a attempt) bool { return a.Model == "" && a.Run != last.attempt.Run && holds(&a, r) }) {
			m.join(r, last.attempt.Run, last.request.RunStart)
		}
	}
}
