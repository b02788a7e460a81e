package web

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/labstack/echo/v4"

	"github.com/retrylens/retrylens/internal/run"
	"github.com/retrylens/retrylens/internal/store"
	"github.com/retrylens/retrylens/internal/store/engine/enginetest"
	"github.com/retrylens/retrylens/internal/store/storetest"
	"github.com/retrylens/retrylens/query"
	"github.com/retrylens/retrylens/templates"
)

func TestMain(m *testing.M) { os.Exit(enginetest.Run(m)) }

// site is the handler, on a real database unless it was made by bareSite.
type site struct {
	*echo.Echo
	t     testing.TB
	store *store.Store
}

func bareSite(t testing.TB, config Config) site {
	t.Helper()
	config.Log = slog.New(slog.DiscardHandler)
	return site{Echo: New(config).(*echo.Echo), t: t}
}

func siteWith(t testing.TB, runs ...*run.Run) site {
	t.Helper()
	db := storetest.Open(t)
	storetest.Write(t, db, runs...)
	s := bareSite(t, Config{Reader: query.New(db.Conn), Store: db, OTLPHTTP: "127.0.0.1:4318"})
	s.store = db
	return s
}

// send takes headers as names and values.
func (s site) send(method, path string, body io.Reader, headers ...string) *httptest.ResponseRecorder {
	request := httptest.NewRequest(method, "http://localhost:8080"+path, body)
	for pair := range slices.Chunk(headers, 2) {
		if request.Header.Set(pair[0], pair[1]); pair[0] == "Host" {
			request.Host = pair[1]
		}
	}
	answer := httptest.NewRecorder()
	s.ServeHTTP(answer, request)
	return answer
}

// get checks the status, and that the body holds each wanted text.
func (s site) get(path string, status int, wanted ...string) string {
	s.t.Helper()
	answer := s.send(http.MethodGet, path, nil)
	body := answer.Body.String()
	if answer.Code != status {
		s.t.Fatalf("%s: status %d, want %d: %.3000s", path, answer.Code, status, body)
	}
	for _, want := range wanted {
		if !strings.Contains(body, want) {
			s.t.Errorf("%s lacks %q", path, want)
		}
	}
	return body
}

func TestPosts(t *testing.T) {
	s := bareSite(t, Config{})
	s.POST("/form", func(c echo.Context) error {
		form, err := readForm(c)
		if err != nil {
			return err
		}
		return redirect(c, templates.Link(c.Request().Context(), "/nowhere"), "Saved "+form.Get("name"))
	})
	post := func(body io.Reader, headers ...string) *httptest.ResponseRecorder {
		return s.send("POST", "/form?range=7d", body, append(headers, "Content-Type", echo.MIMEApplicationForm)...)
	}
	huge := strings.Repeat("a", defaultBodyLimit+1)
	for name, c := range map[string]struct {
		answer *httptest.ResponseRecorder
		want   int
	}{
		"no origin":       {post(nil), 303},
		"own page":        {post(nil, "Sec-Fetch-Site", "same-origin", "Origin", "http://localhost:8080"), 303},
		"other site":      {post(nil, "Sec-Fetch-Site", "cross-site"), 403},
		"other port":      {post(nil, "Origin", "http://localhost:3000"), 403},
		"malformed":       {post(strings.NewReader("a=%zz")), 400},
		"large":           {post(strings.NewReader(huge)), 413},
		"large, streamed": {post(io.MultiReader(strings.NewReader(huge))), 413},
	} {
		if c.answer.Code != c.want {
			t.Errorf("%s: %d, want %d", name, c.answer.Code, c.want)
		}
	}

	saved := post(strings.NewReader("name=%3Cb%3E%3B%C3%A9")).Header()
	cookie, _, _ := strings.Cut(saved.Get("Set-Cookie"), ";")
	next := s.send("GET", saved.Get("Location"), nil, "Cookie", cookie)
	if saved.Get("Location") != "/nowhere?range=7d" || !strings.Contains(next.Body.String(), "Saved &lt;b&gt;;é") ||
		!strings.Contains(next.Header().Get("Set-Cookie"), "Max-Age=0") {
		t.Errorf("the message must show once, in the same range: %v %v", saved, next.Header())
	}
}

func TestFailuresKeepTheirCauseInTheLog(t *testing.T) {
	cause := errors.New("password hunter2")
	s := bareSite(t, Config{Ready: func(context.Context) error { return cause }})
	s.GET("/api/broken", func(echo.Context) error { panic(cause) })
	if body := s.get("/readyz", 503) + s.get("/api/broken", 500, `{"error":`); strings.Contains(body, "hunter2") {
		t.Error(body)
	}
	s.get("/nowhere", 404, "<h1>Not Found</h1>")
	s.get("/static/../server.go", 404)
}

func TestAnErrorPageLeadsOn(t *testing.T) {
	s := bareSite(t, Config{})
	s.get("/runs?tz=Mars&service=a", 400, `href="/runs">Open this page afresh`)
	s.get("/bills/compare?range=all", 400, `href="/bills/compare">Open this page afresh`)
	s.get("/runs?service=a", 500, `href="/runs?service=a">Try again`)
	if page := s.get("//other.test/?tz=Mars", 400); strings.Contains(page, "other.test") {
		t.Error("an error page links to another site")
	}
}

func TestDefuse(t *testing.T) {
	for cell, want := range map[string]string{
		"": "", "a=b": "a=b", "-1.5": "-1.5", "=1+1": "'=1+1", "@SUM(A1)": "'@SUM(A1)", "-1+2": "'-1+2", "\tx": "'\tx",
	} {
		if got := defuse(cell); got != want {
			t.Errorf("defuse(%q) = %q, want %q", cell, got, want)
		}
	}
}

func TestAPanicBesideAHandlerIsAnErrorPage(t *testing.T) {
	// With no reader and no store, every read panics.
	s := bareSite(t, Config{})
	for _, route := range s.Routes() {
		if route.Method == http.MethodGet {
			s.send(route.Method, route.Path, nil)
		}
	}
	for _, path := range []string{"/", "/runs", "/findings", "/alerts"} {
		s.get(path, 500, "log has the cause")
	}
}
