package audit

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/retrylens/retrylens/internal/audit/dialect"
	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/run"
)

// placeHooks gives the records of `retrylens run` the shape that other telemetry has. A hook's model
// request is a model span and its one request, so that any model span of the user's only wraps it.
func (t *trace) placeHooks() {
	t.explainUnreadErrors()
	var requests []*node
	for _, n := range t.nodes {
		if t.isHooked = t.isHooked || n.Hook != ""; n.Hook != evidence.HookRequest {
			continue
		}
		if n.Role == dialect.Model {
			request := &node{record: n.record, end: n.end, parent: n}
			request.Facts = dialect.Facts{Role: dialect.Request, Target: n.Target, Start: n.Start, Error: n.Error, HTTP: n.HTTP, Hook: n.Hook}
			n = request
		}
		requests = append(requests, n)
	}
	if len(requests) == 0 {
		return
	}
	t.demoteTwinRequests(requests)
	for _, request := range requests {
		if request.Target.Kind == run.ModelTarget {
			t.nodes = append(t.nodes, request)
		}
	}
	t.arrange()
	if t.addTrafficTools() {
		t.arrange()
	}
}

// explainUnreadErrors gives a refused request the provider's words for the next equal one that was refused alike.
// Node's SDKs read the body of only their last try, and only those words tell a spent quota from a rate limit.
func (t *trace) explainUnreadErrors() {
	var later map[string]*node
	for _, n := range slices.Backward(t.nodes) {
		if n.Hook == "" || n.Role != dialect.Model || !n.Error.Failed {
			continue
		}
		if next := later[n.HTTP.Body]; next != nil && next.HTTP.Status == n.HTTP.Status {
			n.Error.Message = cmp.Or(n.Error.Message, next.Error.Message)
		}
		if later == nil {
			later = map[string]*node{}
		}
		later[n.HTTP.Body] = n
	}
}

// demoteTwinRequests takes the user's own HTTP spans out of the count where a hook saw the same request.
// What hangs below one, such as a gateway's spans or the tap's record, moves below the hook's.
func (t *trace) demoteTwinRequests(hooked []*node) {
	index := indexBy(hooked, func(*node) bool { return true })
	twins := map[*node]*node{}
	for _, n := range t.nodes {
		if n.Role != dialect.Request || n.Hook != "" || n.isTap() {
			continue
		}
		misfit := func(request *node) (int64, bool) {
			return distance(request.Start, n.Start) + distance(request.end, n.end),
				request.HTTP.Method == n.HTTP.Method && sameAddress(request.HTTP.Path(), n.HTTP.Path())
		}
		// A span that encloses a client's retries may have none of them under way in its middle.
		twin := cmp.Or(index.best(n.Start+(n.end-n.Start)/2, misfit), index.best(n.end, misfit), index.best(n.Start, misfit))
		if twin != nil {
			twins[n] = twin
		}
	}
	for _, n := range t.nodes {
		if twin := twins[n.parent]; twin != nil && n.Hook == "" && twins[n] == nil && !twin.isBelow(n) {
			n.parent = twin
		}
	}
	for n := range twins {
		n.Role, n.Error = dialect.Other, dialect.Error{}
	}
}

// sameAddress allows for a URL that an instrumentation wrote without its scheme, or with its default port.
func sameAddress(a, b string) bool {
	plain := func(address string) string {
		if _, rest, found := strings.Cut(address, "://"); found {
			address = rest
		}
		host, path, _ := strings.Cut(address, "/")
		host, _, _ = strings.Cut(host, ":")
		return host + "/" + path
	}
	return a == b || plain(a) == plain(b)
}

// hookBlindSpots says what the hooks know that they missed.
func (t *trace) hookBlindSpots() (spots []run.BlindSpot) {
	libraries, dropped := map[string]bool{}, false
	for _, n := range t.nodes {
		if n.Hook == "" || !dialect.MayMissRequests(n.record) {
			continue
		}
		resource := n.record.Origin.Resource
		dropped = dropped || resource.Get(evidence.HookDropped) != ""
		for library := range strings.SplitSeq(resource.Get(evidence.HookBlind), ",") {
			libraries[strings.TrimSpace(library)] = true
		}
	}
	if delete(libraries, ""); len(libraries) > 0 {
		spots = append(spots, run.BlindSpot{
			Layer:   run.UnknownLayer,
			Message: "The hooks could not watch " + strings.Join(slices.Sorted(maps.Keys(libraries)), ", ") + ", so attempts may be missing.",
			Remedy:  "Update retrylens, or send that library's requests through the tap.",
		})
	}
	if dropped {
		spots = append(spots, run.BlindSpot{
			Layer:   run.UnknownLayer,
			Message: "The agent's process dropped records around this run, so attempts may be missing.",
			Remedy:  "Check that the server was up and kept pace. Records wait in a bounded queue, so that the agent never does.",
		})
	}
	return spots
}

// lastInvocation returns the last of the invocations that the hooks joined into one run, as that decides how it ended.
func (t *trace) lastInvocation(first *node) *node {
	last := first
	for _, n := range t.nodes {
		if first.Hook == evidence.HookRun && n.Hook == evidence.HookRun && n.record.Parent == first.record.Parent && n.end >= last.end {
			last = n
		}
	}
	return last
}
