package demo

import (
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/net/html"

	"github.com/retrylens/retrylens/internal/alert"
	"github.com/retrylens/retrylens/internal/alert/outbox"
	"github.com/retrylens/retrylens/internal/app"
	"github.com/retrylens/retrylens/internal/app/apptest"
	"github.com/retrylens/retrylens/internal/app/crawltest"
	"github.com/retrylens/retrylens/internal/run"
)

var (
	// jargon holds the API's words that a page spells out, and factors that cannot be true.
	jargon   = regexp.MustCompile(`(?i)\b(silent|unlogged[^-]|blind[^- ]|blind (run|to|in)\b|cut run|with no usage[^ ])|\d × \d+\.\d|\d\.\d+ × \d`)
	deadEnds = regexp.MustCompile(`No runs in this time range|No such finding|No run matches`)
	// ofOneThing are the pages whose links are about something that exists.
	ofOneThing = []string{"/runs/:id", "/cases/:id", "/tasks/:id"}
)

// checkEveryLink crawls the pages as a viewer, under a base path.
func checkEveryLink(t *testing.T, server *apptest.Server, starts ...string) {
	const base, viewer = "/tools/lens", "viewer-5c2e97b4016fd8a3"
	var old struct{ Runs []run.Run }
	server.GetJSON("/api/v1/runs?limit=1&has=findings&to="+time.Now().AddDate(0, 0, -3).UTC().Format(time.RFC3339), &old)
	quiet := alert.Alert{ID: "quiet", Event: alert.ServiceSilent, Step: alert.Told, Raised: time.Now(), URL: "/runs?range=all&service=" + old.Runs[0].Service}
	if err := (outbox.Outbox{Store: server.Store}).WriteAlerts(t.Context(), []alert.Alert{quiet}); err != nil {
		t.Fatal(err)
	}
	server = server.Restart(func(o *app.Options) {
		o.PublicURL, o.Token, o.ViewerToken = "http://localhost"+base, "editor-a81f03c7d95b42e6", viewer
	})
	jar, _ := cookiejar.New(nil)
	client := &http.Client{Jar: jar}
	signedIn, err := client.PostForm(server.URL+base+"/login", url.Values{"token": {viewer}})
	if err != nil {
		t.Fatal(err)
	}
	signedIn.Body.Close()

	crawl := crawltest.Crawl{T: t, Client: client, Base: server.URL + base, BySource: true, Inspect: func(a crawltest.Answer) {
		// The crawl also opens each route bare, where some ask for a parameter.
		if a.From != "" && a.StatusCode != http.StatusOK {
			t.Errorf("%s links to %s: %s", a.From, a.Request.URL, a.Status)
		}
		if a.Tree == nil {
			return
		}
		text := shownText(a.Tree)
		if found := jargon.FindString(text); found != "" {
			t.Errorf("%s says %q", a.Request.URL, text[max(0, strings.Index(text, found)-60):strings.Index(text, found)+len(found)])
		}
		if slices.Contains(ofOneThing, a.From) && deadEnds.MatchString(text) {
			t.Errorf("%s links to the empty %s", a.From, a.Request.URL)
		}
		if a.Route == "/alerts/preview" && a.From == "/alerts/triggers/:id" && !strings.Contains(a.Text, `id="fired"`) {
			t.Errorf("a viewer's preview says %s", text)
		}
		if forms := strings.Count(a.Text, `method="post"`) - strings.Count(a.Text, "/logout"); forms != strings.Count(a.Text, `class="read-only" disabled`) {
			t.Errorf("a viewer can use a form of %s", a.Request.URL)
		}
	}}
	crawl.Run(append([]string{"/runs/" + old.Runs[0].ID}, starts...)...)
}

// shownText leaves out the glossary, which gives the API's words, and what is quoted from telemetry.
func shownText(node *html.Node) string {
	if node.Type == html.TextNode {
		return node.Data
	}
	if node.Data == "pre" || node.Data == "code" || slices.Contains(node.Attr, html.Attribute{Key: "class", Val: "meaning"}) {
		return ""
	}
	var parts []string
	for child := range node.ChildNodes() {
		parts = append(parts, shownText(child))
	}
	return strings.Join(parts, " ")
}
