package e2e

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/oauth2-proxy/mockoidc"
	"github.com/tidwall/gjson"

	"github.com/retrylens/retrylens/e2e/browser"
	"github.com/retrylens/retrylens/internal/access"
	"github.com/retrylens/retrylens/internal/app"
)

var (
	ana = &mockoidc.MockUser{Subject: "1", Email: "ana@example.test", EmailVerified: true, Groups: []string{"sre"}}
	bo  = &mockoidc.MockUser{Subject: "2", Email: "bo@example.test", EmailVerified: true}
)

func startProvider(t *testing.T) (*mockoidc.MockOIDC, func(*app.Options)) {
	provider, err := mockoidc.Run()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = provider.Server.Close() })
	return provider, func(o *app.Options) {
		o.OIDC = access.OIDC{
			Issuer: provider.Issuer(), ClientID: provider.ClientID, ClientSecret: provider.ClientSecret,
			Editor: []string{"group:sre"}, Viewer: []string{"@example.test"},
		}
	}
}

func TestSigningInBehindAProxy(t *testing.T) {
	t.Parallel()
	provider, withProvider := startProvider(t)
	server := startBehindProxy(t, withProvider)
	sendOTLP(t, server, troubledTrace("refund", "order 7"))
	api := visit(t, server.PagesURL(), "Authorization", "Bearer "+viewerToken)
	found := gjson.Get(api.must(200, "GET", "/api/v1/cases", "").text, "cases.0")
	casePage := "/cases/" + found.Get("id").Str + "?range=7d"
	page := browser.Open(t, server.PagesURL())
	signOut := func() {
		page.Click(".account")
		page.Follow("#account button")
		page.Expect("main", "You are signed out")
	}

	page.Visit(casePage)
	page.Inspect("login")
	provider.QueueUser(ana)
	page.Follow("#single-sign-on")
	if page.Address() != casePage {
		t.Errorf("the sign-in led to %s", page.Address())
	}
	page.Click("#decide input[value=happened]")
	page.Follow("#decide button.primary")
	page.Expect("main", "by ana@example.test")
	page.Visit("/runs/" + found.Get("run_id").Str)
	page.Click("a[data-drawer]")
	page.Expect("#drawer-body .record")
	page.Click("#drawer > form button")
	signOut()

	page.Visit(casePage)
	provider.QueueUser(bo)
	page.Follow("#single-sign-on")
	page.Expect(".account", "bo@example.test", "viewer")
	page.Expect("#decide button.primary:disabled")
	page.Inspect("case-as-viewer")
	signOut()

	page.Click("summary")
	page.Set("[name=name]", "Kim")
	page.Set("[name=token]", ingestToken)
	page.Follow("form button")
	page.Expect("[role=alert]", "not this server's token")
	page.Inspect("login-refused")
	page.Set("[name=token]", editorToken)
	page.Follow("form button")
	page.Expect(".account", "Kim (token)", "editor")

	// A page that polls notices that its session has ended.
	page.Visit("/setup")
	browser.Run(page, chromedp.Evaluate[bool](`fetch("logout", {method: "POST"}).then(() => true)`, chromedp.EvalAwaitPromise))
	page.Expect("#single-sign-on")
}

func TestSingleSignOnTakesOnlyItsOwnAnswers(t *testing.T) {
	t.Parallel()
	provider, withProvider := startProvider(t)
	server := startBehindProxy(t, withProvider)
	// signIn changes one parameter on the way to the provider or back.
	signIn := func(user *mockoidc.MockUser, endpoint, parameter string) (*visitor, answer) {
		provider.QueueUser(user)
		v := visit(t, server.PagesURL())
		v.client.CheckRedirect = func(next *http.Request, _ []*http.Request) error {
			if query := next.URL.Query(); parameter != "" && strings.HasSuffix(next.URL.Path, endpoint) {
				query.Set(parameter, "another")
				next.URL.RawQuery = query.Encode()
			}
			return nil
		}
		return v, v.send("GET", "/login/oidc?next=/tools", "")
	}
	for _, c := range []struct {
		user                *mockoidc.MockUser
		endpoint, parameter string
		want                int
	}{
		{ana, "/authorize", "state", 400},
		{ana, "/authorize", "nonce", 502},
		{ana, "/authorize", "code_challenge", 502},
		{ana, "/callback", "code", 502},
		{ana, "/callback", "error", 403},
		{&mockoidc.MockUser{Subject: "3", Email: "eve@other.test", EmailVerified: true}, "", "", 403},
		{&mockoidc.MockUser{Subject: "4", Email: "unverified@example.test"}, "", "", 403},
	} {
		v, a := signIn(c.user, c.endpoint, c.parameter)
		if a.StatusCode != c.want {
			t.Errorf("%s with another %q: %s, want %d", c.user.Email, c.parameter, a.Status, c.want)
		}
		v.must(401, "GET", "/api/v1/totals", "")
	}

	viewer, _ := signIn(bo, "", "")
	viewer.must(403, "PUT", "/api/v1/tools/refund", `{"effect":"write"}`)
	editor, landed := signIn(ana, "", "")
	if landed.Request.URL.Path != basePath+"/tools" {
		t.Errorf("the sign-in led to %s", landed.Request.URL)
	}
	// Cookies know no port, so the browser's reach the new server, which needs no provider for them.
	_ = provider.Server.Close()
	restarted := server.Restart().URL + basePath
	editor.base, viewer.base = restarted, restarted
	visit(t, restarted).must(502, "GET", "/login/oidc", "")
	editor.must(200, "PUT", "/api/v1/tools/refund", `{"effect":"write"}`)
	editor.must(200, "POST", "/api/v1/mutes", `{"rule":"no-backoff","reason":"known"}`)
	editor.must(201, "POST", "/api/v1/budgets", `{"name":"few","metric":"retries","limit":3}`)
	editor.must(201, "POST", "/api/v1/silences", `{"for":"1h"}`)
	for path, name := range map[string]string{"tools/refund": "history.0.by", "mutes": "mutes.0.by", "budgets": "budgets.0.by", "silences": "silences.0.by"} {
		if a := viewer.must(200, "GET", "/api/v1/"+path, ""); gjson.Get(a.text, name).Str != ana.Email {
			t.Errorf("%s does not name its author: %s", path, a.text)
		}
	}
	editor.post("/logout", url.Values{})
	editor.must(401, "GET", "/api/v1/totals", "")
}
