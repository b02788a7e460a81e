package e2e

import (
	"encoding/csv"
	"io"
	"mime"
	"net/http"
	"net/mail"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"golang.org/x/net/html"

	"github.com/retrylens/retrylens/internal/app/crawltest"
)

// markup would leave its mark as an element or an attribute, and is a formula, a mention and SQL too.
const markup = `=1+1,"' x-mark=1 ></textarea></title><x-mark><!channel>*b*?\{a}`

func TestUsersTextStaysTextEverywhere(t *testing.T) {
	t.Parallel()
	server := startBehindProxy(t)
	v := visit(t, server.PagesURL())
	if a := v.post("/login", url.Values{"token": {editorToken}, "name": {markup}}); a.StatusCode != http.StatusOK {
		t.Fatal(a.Status)
	}
	in := fill(server, v, markup, markup+"\r\nX-Mark: 1\r\n\r\n@SUM(A1)\x1b[31m")
	id := gjson.Get(v.must(200, "GET", "/api/v1/runs", "").text, "runs.0.id").String()

	shown := map[string]bool{}
	c := crawltest.Crawl{T: t, Client: v.client, Base: v.base, Typed: markup, Inspect: func(a crawltest.Answer) {
		if a.Header.Get("X-Mark") != "" || a.Header.Get("X-Content-Type-Options") != "nosniff" {
			t.Errorf("%s has the headers %v", a.Request.URL, a.Header)
		}
		// The header has the user's name on every page, which proves nothing about the page.
		body := a.Text[max(0, strings.Index(a.Text, "<main")):]
		shown[a.Route] = shown[a.Route] || a.StatusCode == http.StatusOK && strings.Contains(body, "x-mark")
		switch kind, _, _ := mime.ParseMediaType(a.Header.Get("Content-Type")); {
		case a.Tree != nil:
			checkTree(t, a)
		case kind == "text/csv":
			checkSheet(t, a)
		case kind == "application/json" && !gjson.Valid(a.Text):
			t.Errorf("%s is not JSON", a.Request.URL)
		}
	}}
	c.Run("/runs/"+id, "/compare?a="+id+"&b="+id)
	for _, route := range []string{
		"/", "/runs", "/runs.csv", "/runs/:id", "/runs/:id/calls/:call/attempts/:attempt", "/tasks/:id", "/compare", "/findings", "/findings/:rule", "/cases", "/cases.csv",
		"/cases/:id", "/breakers", "/tools", "/tools/edit", "/bills", "/bills.csv", "/bills/imports", "/alerts", "/alerts/triggers/:id", "/what-if", "/setup",
	} {
		if !shown[route] {
			t.Errorf("%s never showed the text, so it was not tested", route)
		}
	}
	checkAlerts(t, in, server.PagesURL())
	c.Tamper()
}

func checkTree(t *testing.T, a crawltest.Answer) {
	for node := range a.Tree.Descendants() {
		inline := node.Data == "style" || node.Data == "script" && node.FirstChild != nil
		if node.Type == html.CommentNode || node.Type == html.ElementNode && (inline || node.Data == "x-mark") {
			t.Errorf("%s has a node %s", a.Request.URL, node.Data)
		}
		for _, attr := range node.Attr {
			if strings.Contains(attr.Key, "x-mark") || attr.Key == "style" || strings.HasPrefix(attr.Key, "on") || strings.HasPrefix(attr.Key, "hx-on") {
				t.Errorf("%s has <%s %s>", a.Request.URL, node.Data, attr.Key)
			}
		}
	}
}

func checkSheet(t *testing.T, a crawltest.Answer) {
	rows, err := csv.NewReader(strings.NewReader(a.Text)).ReadAll()
	if err != nil {
		t.Errorf("%s: %v", a.Request.URL, err)
	}
	for _, cell := range slices.Concat(rows...) {
		if _, err := strconv.ParseFloat(cell, 64); err != nil && strings.IndexAny(strings.TrimSpace(cell), "=+-@") == 0 {
			t.Errorf("%s has the formula %q", a.Request.URL, cell)
		}
	}
}

func checkAlerts(t *testing.T, in *inbox, public string) {
	for _, channel := range []string{"webhook", "alertmanager", "slack"} {
		for _, message := range in.of(channel) {
			if !gjson.Valid(message) || !strings.Contains(message, "x-mark") || !strings.Contains(message, public+"/") {
				t.Errorf("%s lacks the text or a link: %s", channel, message)
			}
		}
	}
	for _, message := range in.of("slack") {
		for _, text := range gjson.Get(message, `[text,blocks.#.text.text,blocks.#.elements.#.text].@flatten:{"deep":true}`).Array() {
			if strings.Contains(strings.ReplaceAll(text.Str, "<"+public, ""), "<") {
				t.Errorf("Slack would make a mention or a link of %q", text)
			}
		}
		if formatted := gjson.Get(message, `blocks.@dig:#(type=="mrkdwn")#`).Raw; strings.Contains(formatted, "*b*") || gjson.Get(message, "mrkdwn").Type != gjson.False {
			t.Errorf("Slack would format %s", message)
		}
	}
	for _, message := range in.of("email") {
		letter, err := mail.ReadMessage(strings.NewReader(message))
		if err != nil {
			t.Fatal(err)
		}
		body, _ := io.ReadAll(letter.Body)
		if letter.Header.Get("X-Mark") != "" || !strings.HasPrefix(letter.Header.Get("Content-Type"), "text/plain") ||
			!strings.Contains(strings.ReplaceAll(string(body), "=\n", ""), "x-mark") {
			t.Errorf("the e-mail is not plain text with its own headers: %s", message)
		}
	}
}
