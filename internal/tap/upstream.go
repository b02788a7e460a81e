package tap

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/retrylens/retrylens/internal/audit/wire"
	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/tap/drill"
)

var (
	upstreamName      = regexp.MustCompile(`^[A-Za-z0-9][\w.-]*$`)
	anthropicResource = regexp.MustCompile(`^/(messages|models|files|skills)(/|$)`)
)

// Upstream is a server that the tap forwards to, under /Name/.
type Upstream struct {
	Name string
	URL  *url.URL
	// Drill describes the upstream's fault scripts. It is empty when there are none.
	Drill    string
	scripts  []*drill.Script
	provider string
	// service is that of the runs which name none.
	service string
}

// ParseUpstreams reads upstreams given as NAME=URL and their drills, given as NAME=SCRIPT.
func ParseUpstreams(upstreams, drills []string) ([]*Upstream, error) {
	var parsed []*Upstream
	for _, text := range upstreams {
		upstream, err := parseUpstream(text)
		if err != nil {
			return nil, fmt.Errorf("--tap-upstream: %w", err)
		}
		if named(parsed, upstream.Name) != nil {
			return nil, fmt.Errorf("--tap-upstream: the name %q is used twice", upstream.Name)
		}
		parsed = append(parsed, upstream)
	}
	for _, text := range drills {
		name, steps, _ := strings.Cut(text, "=")
		upstream := named(parsed, strings.TrimSpace(name))
		if upstream == nil {
			return nil, fmt.Errorf("--tap-drill %q: write NAME=SCRIPT, with the NAME of a --tap-upstream", text)
		}
		script, err := drill.Parse(steps)
		if err != nil {
			return nil, fmt.Errorf("--tap-drill %s: %w", upstream.Name, err)
		}
		if upstream.scripts = append(upstream.scripts, script); len(upstream.scripts) == 1 {
			upstream.Drill = upstream.Name + ": " + script.String()
		} else {
			upstream.Drill += "; " + script.String()
		}
	}
	return parsed, nil
}

// parseUpstream never quotes the URL in an error, since a faulty one may hold a credential.
func parseUpstream(text string) (*Upstream, error) {
	name, address, found := strings.Cut(text, "=")
	if name = strings.TrimSpace(name); !found || !upstreamName.MatchString(name) {
		return nil, errors.New("write NAME=URL, as in openai=https://api.openai.com, with letters, digits, '.', '_' or '-' in the name")
	}
	base, err := url.Parse(strings.TrimRight(strings.TrimSpace(address), "/"))
	switch {
	case err != nil || base.Scheme != "http" && base.Scheme != "https" || base.Hostname() == "":
		return nil, fmt.Errorf("%s needs a URL that begins with http:// or https:// and a host", name)
	case base.User != nil || base.RawQuery != "" || base.Fragment != "":
		return nil, fmt.Errorf("the URL of %s cannot have a user, a query or a fragment: the client sends its own credentials", name)
	}
	return &Upstream{Name: name, URL: base, provider: cmp.Or(wire.Provider(base.Hostname()), name), service: "tap/" + name}, nil
}

func named(upstreams []*Upstream, name string) *Upstream {
	if i := slices.IndexFunc(upstreams, func(u *Upstream) bool { return u.Name == name }); i >= 0 {
		return upstreams[i]
	}
	return nil
}

// target puts the upstream's base URL in the place of its name, keeping the client's escapes.
func (u *Upstream) target(r *http.Request) *url.URL {
	asked, target := r.URL, u.baseFor(r)
	if asked.RawPath != "" || target.RawPath != "" {
		target.RawPath = target.EscapedPath() + asked.EscapedPath()[1+len(u.Name):]
	}
	target.Path += asked.Path[1+len(u.Name):]
	target.RawQuery, target.ForceQuery = asked.RawQuery, asked.ForceQuery
	return &target
}

// baseFor gives Anthropic's paths their /v1 once. Its own SDKs add that to a base URL, and
// Vercel's provider expects it there.
func (u *Upstream) baseFor(r *http.Request) url.URL {
	const version = "/v1"
	base, path := *u.URL, r.URL.Path[1+len(u.Name):]
	isAnthropic := strings.EqualFold(u.provider, "anthropic")
	switch {
	case strings.HasPrefix(path, version+"/") && (isAnthropic || r.Header.Get("Anthropic-Version") != ""):
		base.Path, base.RawPath = strings.TrimSuffix(base.Path, version), strings.TrimSuffix(base.RawPath, version)
	case isAnthropic && base.Path == "" && anthropicResource.MatchString(path):
		base.Path = version
	}
	return base
}

// fault takes the next step of the first script that matches a request.
func (u *Upstream) fault(x *exchange, trace evidence.TraceID) drill.Fault {
	for _, script := range u.scripts {
		if script.Matches(x.request.Method, x.request.URL.Path[1+len(u.Name):]) {
			return script.Next(trace, x.start)
		}
	}
	return drill.Fault{}
}
