// Package templates turns data into HTML. It does no I/O. The content security policy allows no
// inline script or style, so sizes that depend on data are drawn as SVG.
//
// It is not meant for import: in this module, only package guard is.
package templates

//go:generate go tool templ generate

import (
	"context"
	"maps"
	"net/url"
	"slices"
	"time"

	"github.com/retrylens/retrylens/internal/access"
	"github.com/retrylens/retrylens/internal/enforce"
	"github.com/retrylens/retrylens/internal/format"
	"github.com/retrylens/retrylens/internal/run"
	"github.com/retrylens/retrylens/internal/scope"
	"github.com/retrylens/retrylens/query"
)

// View is what every page knows of its request. It travels in the context.
type View struct {
	// Base is the path under which a proxy serves the pages. Path is without it.
	Base, Path string
	Query      url.Values
	Now        time.Time
	// Secure says that the browser is on HTTPS.
	Secure bool
	// User has no role before a sign-in.
	User   access.User
	Ingest Ingest
	// Range and Zone are the time picker's choice. Preset is empty for a custom range.
	Range  query.Range
	Preset string
	Zone   *time.Location
	// Scope is the scope picker's choice.
	Scope scope.Scope
	// Ignored names the parameters of the address that nothing has read.
	Ignored []string
	// Flash is the message left by the request before.
	Flash string
	// Refusal is the form that this page is shown again for, if any.
	Refusal *Refusal
	// Drills are the fault scripts that are on, and TapDropped counts the records that the tap lost.
	Drills     []string
	TapDropped int64
	// AuditBehind and AuditFailure are set while the audit is over a minute behind, or failing.
	AuditBehind  time.Duration
	AuditFailure string
	// Stops are those in force, and Stoppable is what the page offers to stop.
	Stops     []enforce.Stop
	Stoppable enforce.Subject
	// TraceURL is empty where the config names no other tool.
	TraceURL run.TraceURL
	// AssetVersion changes whenever a static file does.
	AssetVersion string
}

// Ingest is where pages tell users to send telemetry.
type Ingest struct {
	URL, GRPC  string
	NeedsToken bool
}

type viewKey struct{}

// WithView returns a context that carries v.
func WithView(ctx context.Context, v *View) context.Context {
	return context.WithValue(ctx, viewKey{}, v)
}

// ViewOf returns the request's View, or a blank one outside a request.
func ViewOf(ctx context.Context) *View {
	if v, ok := ctx.Value(viewKey{}).(*View); ok {
		return v
	}
	return &View{Zone: time.UTC}
}

// timeParams are the time picker's parameters, which every link carries on.
var timeParams = []string{"range", "from", "to", "tz"}

// IsTimeParam reports whether a parameter is the time picker's.
func IsTimeParam(name string) bool { return slices.Contains(timeParams, name) }

// Link is the address of path, with the picked time range and scope, and the given name, value pairs.
// An empty value removes its name. Escape users' text within path with url.PathEscape.
func Link(ctx context.Context, path string, pairs ...string) string {
	params := url.Values{}
	for _, name := range timeParams {
		if value := ViewOf(ctx).Query.Get(name); value != "" {
			params.Set(name, value)
		}
	}
	return address(ctx, path, params, append(ViewOf(ctx).Scope.Pairs(), pairs...))
}

// Here is the address of the first page of the current list, with the given pairs changed.
func Here(ctx context.Context, pairs ...string) string {
	return withQuery(ctx, ViewOf(ctx).Path, pairs...)
}

// withQuery is like Link, and carries the current filters too.
func withQuery(ctx context.Context, path string, pairs ...string) string {
	params := maps.Clone(ViewOf(ctx).Query)
	if params == nil {
		params = url.Values{}
	}
	maps.DeleteFunc(params, func(name string, _ []string) bool { return name == "cursor" || params.Get(name) == "" })
	return address(ctx, path, params, pairs)
}

func asset(ctx context.Context, name string) string {
	return address(ctx, "/static/"+name, url.Values{}, []string{"v", ViewOf(ctx).AssetVersion})
}

// address builds every address that a page holds.
func address(ctx context.Context, path string, params url.Values, pairs []string) string {
	path = ViewOf(ctx).Base + path
	for i := 0; i+1 < len(pairs); i += 2 {
		if pairs[i+1] == "" {
			params.Del(pairs[i])
		} else {
			params.Set(pairs[i], pairs[i+1])
		}
	}
	if len(params) == 0 {
		return path
	}
	return path + "?" + params.Encode()
}

// during gives the pairs that make a link pick r.
func during(r query.Range) []string {
	return []string{"range", "", "from", r.From.UTC().Format(time.RFC3339Nano), "to", r.To.UTC().Format(time.RFC3339Nano)}
}

// preset gives the pairs that make a link pick a named range.
func preset(name string) []string { return []string{"range", name, "from", "", "to", ""} }

// param is a parameter of the current address.
func param(ctx context.Context, name string) string { return ViewOf(ctx).Query.Get(name) }

// when writes t in the picked zone, with the year unless it is the current one.
func when(ctx context.Context, t time.Time) string {
	v := ViewOf(ctx)
	if t = t.In(v.Zone); t.Year() != v.Now.In(v.Zone).Year() {
		return t.Format("2 Jan 2006 15:04:05")
	}
	return t.Format("2 Jan 15:04:05")
}

// age writes how long ago t was.
func age(ctx context.Context, t time.Time) string {
	since := ViewOf(ctx).Now.Sub(t)
	if since < time.Second {
		return "just now"
	}
	return format.Duration(since.Truncate(time.Second)) + " ago"
}
