package web

import (
	"context"
	"errors"
	"html"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/labstack/echo/v4"
	"github.com/tidwall/gjson"

	"github.com/retrylens/retrylens/internal/access"
	"github.com/retrylens/retrylens/internal/alert/notifier"
	"github.com/retrylens/retrylens/internal/store/storetest"
	"github.com/retrylens/retrylens/query"
)

// replica is another server on the same database.
func (s site) replica(tokens access.Tokens) site {
	other := bareSite(s.t, Config{Reader: query.New(s.store.Conn), Store: s.store, Notifier: notifier.New(s.store, slog.New(slog.DiscardHandler)), Tokens: tokens})
	other.store = s.store
	return other
}

// formIn gives the hidden fields of a page's form, ready to have more appended.
func formIn(page, action string) string {
	_, form, _ := strings.Cut(page, `method="post" action="`+action)
	form, _, _ = strings.Cut(form, "</form>")
	fields := url.Values{}
	for _, match := range regexp.MustCompile(`type="hidden" name="([^"]+)" value="([^"]*)"`).FindAllStringSubmatch(form, -1) {
		fields.Add(match[1], html.UnescapeString(match[2]))
	}
	return fields.Encode()
}

func (s site) post(path, body string, headers ...string) *httptest.ResponseRecorder {
	return s.send("POST", path, strings.NewReader(body), append(headers, "Content-Type", echo.MIMEApplicationForm)...)
}

func (s site) budgets(name string) []gjson.Result {
	return gjson.Get(s.get(budgetsPath, 200), `budgets.#(name=="`+name+`")#`).Array()
}

func atOnce(count int, send func(int) *httptest.ResponseRecorder) []*httptest.ResponseRecorder {
	answers := make([]*httptest.ResponseRecorder, count)
	var all sync.WaitGroup
	for i := range answers {
		all.Go(func() { answers[i] = send(i) })
	}
	all.Wait()
	return answers
}

func TestChanges(t *testing.T) {
	db := siteWith(t)
	replicas := []site{db.replica(access.Tokens{}), db.replica(access.Tokens{})}
	s := replicas[0]
	const budget = "&metric=retries&limit=3&per=1h&type=webhook"

	t.Run("a form is applied once on all replicas, and each repeat shows the secret", func(t *testing.T) {
		form := formIn(s.get("/alerts/new", 200), "/alerts/new") + budget + "&name=once&url=http://127.0.0.1:9/a"
		// The first client has left by the time its request is served.
		gone, leave := context.WithCancel(t.Context())
		leave()
		left := httptest.NewRequestWithContext(gone, "POST", "http://localhost/alerts/new", strings.NewReader(form))
		left.Header.Set("Content-Type", echo.MIMEApplicationForm)
		answers := atOnce(6, func(i int) *httptest.ResponseRecorder {
			if i > 0 {
				return replicas[i%2].post("/alerts/new", form)
			}
			answer := httptest.NewRecorder()
			s.ServeHTTP(answer, left)
			return answer
		})
		for _, a := range append(answers, db.replica(access.Tokens{}).post("/alerts/new", form)) {
			if a.Code != 200 || a.Body.String() != answers[0].Body.String() || !strings.Contains(a.Body.String(), "whsec_") {
				t.Errorf("%d: %.300s", a.Code, a.Body)
			}
		}
		s.submit("POST", "/alerts/new", form+"2", 409, "already saved, with other values", `value="http://127.0.0.1:9/a2"`)
		var plain uint64
		err := s.store.Conn.QueryRow(t.Context(), `SELECT countIf(answer LIKE '%Status%') FROM claims`).Scan(&plain)
		if made := len(s.budgets("once")); made != 1 || plain > 0 || err != nil {
			t.Errorf("%d budgets, and %d answers in plain text: %v", made, plain, err)
		}
	})

	t.Run("a second editor is refused, and then keeps the first one's webhook", func(t *testing.T) {
		path := "/alerts/triggers/" + s.postJSON("/api/v1/budgets", `{"name":"shared","metric":"retries","limit":1,"per":"1h"}`, 201).Get("id").Str
		first, second := s.get(path, 200), s.get(path, 200)
		s.submit("POST", path, formIn(first, path+`"`)+budget+"&name=shared&url=http://127.0.0.1:9/b", 200)
		replicas[1].submit("POST", path+"/remove", formIn(second, path+"/remove"), 409)
		hook := s.budgets("shared")[0].Get("notify.0.id").Str
		again := replicas[1].submit("POST", path, formIn(second, path+`"`)+budget+"&name=mine&label.tier=gold&secret=hush", 409,
			"changed since you loaded", `value="mine"`, `value="gold"`, `value="`+hook+`" checked`, "type it again")
		if strings.Contains(again, "hush") {
			t.Error("the secret is shown")
		}
		s.submit("POST", path, formIn(again, path+`"`)+budget+"&name=mine&channel="+hook, 303)
	})

	t.Run("of forms for one thing that are sent at once, one is taken", func(t *testing.T) {
		for page, fields := range map[string]string{"/tools/edit?name=pay": "&effect=write", "/prices": "&model=m&input=1&output=2"} {
			forms := []string{formIn(s.get(page, 200), page), formIn(s.get(page, 200), page), formIn(s.get(page, 200), page)}
			var codes []int
			for _, a := range atOnce(3, func(i int) *httptest.ResponseRecorder { return replicas[i%2].post(page, forms[i]+fields) }) {
				codes = append(codes, a.Code)
			}
			if slices.Sort(codes); !slices.Equal(codes, []int{303, 409, 409}) {
				t.Errorf("%s: %v", page, codes)
			}
		}
	})

	t.Run("the API takes Idempotency-Key and If-Match", func(t *testing.T) { checkAPIChanges(t, replicas) })
}

func checkAPIChanges(t *testing.T, replicas []site) {
	s := replicas[0]
	send := func(status int, method, path, body string, headers ...string) *httptest.ResponseRecorder {
		t.Helper()
		a := replicas[len(body)%2].send(method, path, strings.NewReader(body), headers...)
		if a.Code != status {
			t.Fatalf("%s %s: %d, want %d: %s", method, path, a.Code, status, a.Body)
		}
		return a
	}
	const draft = `{"name":"api","metric":"retries","limit":1,"per":"1h"}`
	send(400, "POST", budgetsPath, `{}`, keyHeader, "k")
	first, repeat := send(201, "POST", budgetsPath, draft, keyHeader, "k"), send(201, "POST", budgetsPath, draft, keyHeader, "k")
	if first.Body.String() != repeat.Body.String() || repeat.Header().Get(replayHeader) != "true" || len(s.budgets("api")) != 1 {
		t.Errorf("%s came after %s", repeat.Body, first.Body)
	}
	if names := gjson.Get(s.get("/api/v1/openapi.json", 200), `paths./api/v1/budgets/\{id\}.put.parameters`).Raw; !strings.Contains(names, "idempotency_key") {
		t.Errorf("the OpenAPI document gives a change %s", names)
	}
	send(422, "POST", budgetsPath, draft+" ", keyHeader, "k")
	send(400, "POST", budgetsPath, draft, keyHeader, strings.Repeat("k", longestKey+1))
	for path, body := range map[string]string{budgetsPath + "/" + s.budgets("api")[0].Get("id").Str: draft, "/api/v1/tools/ship": `{"effect":"read"}`} {
		tag := send(200, "GET", path, "").Header().Get("ETag")
		send(200, "PUT", path, body, "If-Match", tag)
		send(412, "DELETE", path, "", "If-Match", tag)
		send(200, "PUT", path, body, "If-Match", send(200, "GET", path, "").Header().Get("ETag"))
	}
}

func TestRefusals(t *testing.T) {
	db := siteWith(t, storetest.Doubtful(1, time.Now(), 2), storetest.Doubtful(2, time.Now(), 2), storetest.Doubtful(3, time.Now(), 2))
	s := db.replica(access.Tokens{})

	t.Run("a change that failed midway is not made again", func(t *testing.T) {
		made := 0
		s.POST("/broken", func(echo.Context) error { made++; return errors.New("reset") })
		s.submit("POST", "/broken", "_form=1.a&note=kept", 500, "Perhaps not saved", ">kept<")
		if s.submit("POST", "/broken", "_form=1.a&note=kept", 409, "may or may not have been made"); made != 1 {
			t.Errorf("it was made %d times", made)
		}
	})

	t.Run("a refused bulk decision keeps its page, ticks and note", func(*testing.T) {
		page := s.get("/cases?limit=2&order=asc", 200)
		_, next, _ := strings.Cut(page, `rel="next" href="`)
		next, _, _ = strings.Cut(next, `"`)
		second := s.get(html.UnescapeString(next), 200)
		firstPage := casesIn(page)
		s.postJSON("/api/v1/cases/case1/decisions", `{"state":"open"}`, 200)
		s.submit("POST", "/cases/decisions", formIn(second, "/cases/decisions")+"&state=happened&note=seen"+firstPage+casesIn(second), 409,
			"(pay INV-1)", `" checked aria-label="Choose pay INV-3"`, `value="seen"`, `value="happened" selected`)
		s.postJSON("/api/v1/cases/decisions", `{"state":"happened","cases":[{"id":"case1"},{"id":"case2"},{"id":"case3"}]}`, 204)
		s.submit("POST", "/cases/decisions", formIn(page, "/cases/decisions")+"&state=happened&note=seen"+firstPage, 409, "The queue is clear", ">seen<")
	})

	t.Run("a sign-in leads back to what was typed", func(t *testing.T) {
		const page, token = "/prices?range=7d", "0123456789abcdef"
		locked := db.replica(access.Tokens{Editor: token})
		refused := locked.post("/prices", formIn(s.get(page, 200), "/prices")+"&model=typed-model", "Accept", echo.MIMETextHTML)
		if refused.Code != http.StatusUnauthorized || !strings.Contains(refused.Body.String(), `name="next" value="`+page+`"`) {
			t.Fatalf("%d: %s", refused.Code, refused.Body)
		}
		back := locked.send("GET", page, nil, "Cookie", cookieOf(refused), "Authorization", "Bearer "+token)
		if back.Code != 200 || !strings.Contains(back.Body.String(), `value="typed-model"`) || cookieOf(back) != unsentCookie+"=" {
			t.Errorf("%d: %s", back.Code, back.Body)
		}
	})

	t.Run("the address of every form leads to a page", func(t *testing.T) {
		for _, route := range s.Routes() {
			if route.Method == http.MethodPost && !strings.HasPrefix(route.Path, "/api/") && route.Path != mcpPath {
				a := s.send("GET", route.Path, nil)
				if home := a.Header().Get("Location"); a.Code == 405 || home != "" && s.send("GET", home, nil).Code == 405 {
					t.Errorf("%s: %d, to %q", route.Path, a.Code, home)
				}
			}
		}
		s.get("/cases/case1/decisions?order=asc", 303)
		s.submit("POST", "/mutes", "rule=no-backoff&target=pay&reason=+", 400, "say why", "<h1>Findings</h1>")
	})
}
