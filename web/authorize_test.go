package web

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/labstack/echo/v4"

	"github.com/retrylens/retrylens/internal/access"
	"github.com/retrylens/retrylens/internal/store/storetest"
	"github.com/retrylens/retrylens/internal/tap"
	"github.com/retrylens/retrylens/query"
)

var testTokens = access.Tokens{Editor: "open sesame", Viewer: "only looking"}

func guardedSite(t *testing.T, where Site) site {
	db := storetest.Open(t)
	s := bareSite(t, Config{Reader: query.New(db.Conn), Store: db, Tokens: testTokens, Site: where, OTLPHTTP: "[::]:4318", IngestNeedsToken: true})
	s.store = db
	return s
}

func (s site) login(fields url.Values, headers ...string) *httptest.ResponseRecorder {
	return s.send("POST", "/login", strings.NewReader(fields.Encode()), append(headers, "Content-Type", echo.MIMEApplicationForm)...)
}

func cookieOf(answer *httptest.ResponseRecorder) string {
	cookie, _, _ := strings.Cut(answer.Header().Get("Set-Cookie"), ";")
	return cookie
}

// The routes come from the router, with every option on. Those that are open are spelled out
// here a second time, so that opening one takes a change to this test.
func TestEveryRouteAsksWhoIsThere(t *testing.T) {
	open := []string{"GET /readyz", "GET /healthz", "GET /static/*", "GET /login", "POST /login", "GET /login/oidc", "GET /login/callback", "POST /logout"}
	s := bareSite(t, Config{
		Tokens: testTokens, OIDC: access.OIDC{Issuer: "unused"}, Site: Site{PublicURL: &url.URL{Scheme: "http", Host: "localhost", Path: "/base"}},
		Ready: func(context.Context) error { return nil },
		Tap:   func() tap.Status { return tap.Status{Drills: []string{"secret-drill"}} },
	})
	s.get("/readyz", 200)
	s.get("/base/static/app.css", 200)
	s.get("/static/../api/v1/runs", 404)
	const reached = http.StatusTeapot
	s.Use(func(echo.HandlerFunc) echo.HandlerFunc {
		return func(c echo.Context) error { return c.NoContent(reached) }
	})
	forged, _ := access.NewSeal(access.Tokens{Editor: "guess"}, access.OIDC{}).Encode(sessionCookie, access.Session{User: access.User{Role: access.Editor}})
	strangers := [][]string{
		nil, {"Authorization", "Bearer wrong"}, {"Authorization", "Bearer "}, {"Authorization", "Basic open sesame"},
		{"Cookie", sessionCookie + "=" + forged}, {"HX-Request", "true"}, {"Accept", "text/html"},
	}
	routes := slices.DeleteFunc(s.Routes(), func(r *echo.Route) bool { return slices.Contains(open, r.Method+" "+r.Path) })
	if len(routes) < 60 {
		t.Fatalf("only %d routes", len(routes))
	}
	for _, route := range routes {
		path := regexp.MustCompile(`:\w+`).ReplaceAllString(route.Path, "1")
		for _, path := range []string{path, "/base" + path} {
			for _, headers := range strangers {
				answer := s.send(route.Method, path, nil, headers...)
				toLogin := answer.Code == http.StatusSeeOther && strings.HasPrefix(answer.Header().Get("Location"), "/base/login?next=")
				if answer.Code != http.StatusUnauthorized && !toLogin || strings.Contains(answer.Body.String(), "secret-drill") {
					t.Errorf("%s %s with %q: %d", route.Method, path, headers, answer.Code)
				}
				if policy := answer.Header().Get("Content-Security-Policy"); !strings.HasPrefix(policy, "default-src 'none'") || strings.Contains(policy, "unsafe") {
					t.Errorf("%s %s: the policy is %q", route.Method, path, policy)
				}
			}
		}
		if got := s.send(route.Method, path, nil, "Authorization", "Bearer only looking").Code; (got == reached) != (route.Method == http.MethodGet || route.Path == mcpPath) {
			t.Errorf("%s %s as a viewer: %d", route.Method, path, got)
		}
		if got := s.send(route.Method, path, nil, "Authorization", "bearer open sesame").Code; got != reached {
			t.Errorf("%s %s as an editor: %d", route.Method, path, got)
		}
	}
}

func TestNamesThatAreServed(t *testing.T) {
	local := bareSite(t, Config{})
	shared := bareSite(t, Config{Tokens: testTokens, Site: Site{PublicURL: &url.URL{Scheme: "https", Host: "lens.test:8443"}, Hosts: []string{"", "inner"}}})
	for host, want := range map[string][2]int{
		"localhost": {200, 200}, "LOCALHOST:9": {200, 200}, "127.0.0.1:8080": {200, 200}, "[::1]:8080": {200, 200},
		"Lens.test": {403, 200}, "inner:8080": {403, 200}, "192.0.2.1:8080": {403, 200},
		"example.test": {403, 403}, "localhost.example.test:8080": {403, 403}, "127.0.0.1.example.test": {403, 403}, "lens.test.example.test": {403, 403}, "": {403, 403},
	} {
		if got := [2]int{local.send("GET", "/static/app.css", nil, "Host", host).Code, shared.send("GET", "/static/app.css", nil, "Host", host).Code}; got != want {
			t.Errorf("Host %q: %d, want %d", host, got, want)
		}
	}
}

func TestSignInAndOut(t *testing.T) {
	where := Site{PublicURL: &url.URL{Scheme: "https", Host: "lens.test", Path: "/base"}}
	s := guardedSite(t, where)
	in := s.login(url.Values{"token": {" open sesame\n"}, "name": {"Ana  <b>"}, "next": {"/runs?range=7d"}}, "Origin", "https://lens.test")
	cookie, err := http.ParseSetCookie(in.Header().Get("Set-Cookie"))
	if err != nil || in.Header().Get("Location") != "/base/runs?range=7d" ||
		!cookie.Secure || !cookie.HttpOnly || cookie.SameSite != http.SameSiteLaxMode || cookie.Path != "/base" {
		t.Fatal(in.Code, in.Header(), err)
	}
	replica := bareSite(t, Config{Reader: query.New(s.store.Conn), Store: s.store, Tokens: testTokens, Site: where})
	page := replica.send("GET", "/base/tools", nil, "Cookie", sessionCookie+"=another; "+cookieOf(in))
	if page.Code != 200 || !strings.Contains(page.Body.String(), "Ana &lt;b&gt; (token)") || page.Header().Get("Cache-Control") != "no-store" {
		t.Errorf("at a replica: %d, %v", page.Code, page.Header())
	}
	setup := s.send("GET", "/base/setup", nil, "Cookie", cookieOf(in), "Host", "lens.test").Body.String()
	if !strings.Contains(setup, "ENDPOINT=http://lens.test:4318") || !strings.Contains(setup, "$RETRYLENS_INGEST_TOKEN") {
		t.Error("the setup page does not say how to reach ingest")
	}
	if got := s.send("POST", "/base/logout", nil, "Cookie", cookieOf(in), "Sec-Fetch-Site", "cross-site").Code; got != 403 {
		t.Errorf("a sign-out from another site: %d", got)
	}
	other := s.login(url.Values{"token": {"only looking"}})
	if out := s.send("POST", "/base/logout", nil, "Cookie", cookieOf(in)); out.Header().Get("Location") != "/base/login" || cookieOf(out) != sessionCookie+"=" {
		t.Error(out.Header())
	}
	for _, c := range []struct {
		what, method, cookie string
		want                 int
	}{{"a copy of the ended session", "GET", cookieOf(in), 401}, {"a viewer's session", "GET", cookieOf(other), 200}, {"its change", "POST", cookieOf(other), 403}} {
		if got := replica.send(c.method, "/api/v1/mutes", nil, "Cookie", c.cookie).Code; got != c.want {
			t.Errorf("%s: %d, want %d", c.what, got, c.want)
		}
	}
}

func TestSignInNeverLeadsOffTheSite(t *testing.T) {
	s := bareSite(t, Config{Tokens: testTokens})
	for next, want := range map[string]string{
		"": "/", "/tasks/a%2Fb?tz=UTC": "/tasks/a%2Fb?tz=UTC", "//other.test": "/", "///other.test": "/", "https://other.test/runs": "/", "/.//other.test": "/",
		`/\other.test`: "/%5Cother.test", "/\t/other.test": "/", "javascript:alert(1)": "/", "/%2Fother.test": "/", "/../other": "/",
	} {
		if got := s.login(url.Values{"token": {"open sesame"}, "next": {next}}).Header().Get("Location"); got != want {
			t.Errorf("next=%q leads to %q, want %q", next, got, want)
		}
	}
}

func TestTriesAreLimited(t *testing.T) {
	// httptest's requests say that they are from 192.0.2.1.
	for proxies, elsewhere := range map[string]int{"192.0.2.0/24": 303, "198.51.100.0/24": 429} {
		s := bareSite(t, Config{Tokens: testTokens, Site: Site{TrustedProxies: []netip.Prefix{netip.MustParsePrefix(proxies)}}})
		from := []string{"X-Forwarded-For", "203.0.113.1"}
		for i := range 10 {
			guess := fmt.Sprint("guess-", i)
			form, bearer := s.login(url.Values{"token": {guess}}, from...), s.send("GET", "/api/v1/runs", nil, append(from, "Authorization", "Bearer "+guess)...)
			if form.Code != 401 || bearer.Code != 401 || strings.Contains(form.Body.String(), guess) {
				t.Fatalf("try %d: %d and %d", i, form.Code, bearer.Code)
			}
		}
		right := url.Values{"token": {"open sesame"}}
		form, bearer := s.login(right, from...), s.send("GET", "/api/v1/runs", nil, append(from, "Authorization", "Bearer open sesame")...)
		if form.Code != 429 || bearer.Code != 429 || form.Header().Get("Retry-After") == "" || cookieOf(form) != "" {
			t.Errorf("past the limit: %d and %d, %v", form.Code, bearer.Code, form.Header())
		}
		if got := s.login(right, "X-Forwarded-For", "203.0.113.2").Code; got != elsewhere {
			t.Errorf("another client behind a proxy, trusting %s: %d, want %d", proxies, got, elsewhere)
		}
	}
}
