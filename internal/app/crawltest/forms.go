package crawltest

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"io"
	"maps"
	"mime/multipart"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/html"

	"github.com/retrylens/retrylens/internal/scope"
	"github.com/retrylens/retrylens/templates"
)

type form struct {
	action string
	// fields has the typed text in each text field, and shown what the page had there, if anything.
	fields, shown url.Values
}

// noteForm keeps the first form of each route.
func (c *Crawl) noteForm(action string, node *html.Node) {
	route, fields := c.routeOf(http.MethodPost, action), c.fillIn(node)
	if action == "/login" || strings.HasPrefix(action, "/logout") {
		return
	}
	if !fields.Has(templates.StampField) && !queryOf(action).Has(templates.StampField) {
		c.T.Errorf("the form of %s is no postForm", route)
	}
	if _, noted := c.forms[route]; !noted {
		shown := url.Values{}
		for control := range node.Descendants() {
			if value := attributeOf(control, "value"); fields.Get(attributeOf(control, "name")) == c.Typed && value != "" {
				shown.Set(attributeOf(control, "name"), value)
			}
		}
		c.forms[route] = form{action, fields, shown}
	}
}

func (c *Crawl) fillIn(form *html.Node) url.Values {
	fields := url.Values{}
	for node := range form.Descendants() {
		switch name, kind := attributeOf(node, "name"), cmp.Or(attributeOf(node, "type"), node.Data); {
		case name == "" || fields.Has(name):
		case kind == "select":
			fields.Set(name, cmp.Or(attributeOf(node.FirstChild, "value"), attributeOf(node.LastChild, "value")))
		case name != "tz" && slices.Contains([]string{"input", "text", "search", "textarea"}, kind):
			fields.Set(name, c.Typed)
		default:
			fields.Set(name, attributeOf(node, "value"))
		}
	}
	return fields
}

// Tamper sends the typed text as each parameter, part of a path and field that the crawl came across.
// A form that is taken must be applied once, and one that is refused must come back as it was typed.
func (c *Crawl) Tamper() {
	for route, parameters := range maps.Clone(c.parameters) {
		if fixed, _, varies := strings.Cut(route, ":"); varies {
			c.read(c.send(http.MethodGet, fixed+url.PathEscape(c.Typed), nil))
		}
		// One request takes all keys of the scope but the service to the same place in a query.
		narrower := slices.DeleteFunc(slices.Sorted(maps.Keys(parameters)), func(name string) bool { return !scope.IsKey(name) || name == scope.Service })
		for name, address := range maps.Clone(parameters) {
			names := []string{name}
			if at := slices.Index(narrower, name); at > 0 {
				continue
			} else if at == 0 {
				names = narrower
			}
			page, _, _ := strings.Cut(address, "?")
			query := queryOf(address)
			for _, name := range names {
				query.Set(name, c.Typed)
			}
			c.read(c.send(http.MethodGet, page+"?"+query.Encode(), nil))
		}
	}
	for _, route := range slices.Sorted(maps.Keys(c.forms)) {
		f := c.forms[route]
		sound := maps.Clone(f.fields)
		if maps.Copy(sound, f.shown); !c.post(f.action, f.fields) && len(f.shown) > 0 {
			c.post(f.action, sound)
		}
		for _, name := range slices.Sorted(maps.Keys(f.fields)) {
			// All forms' own two fields are read by the same code.
			if f.fields.Get(name) != c.Typed && name != templates.StampField && (name != templates.PageField || route == "/mutes") {
				changed := maps.Clone(f.fields)
				changed.Set(name, c.Typed)
				c.post(f.action, changed)
			}
		}
		if home := c.sendOnly(http.MethodGet, f.action, nil); home.StatusCode == http.StatusMethodNotAllowed {
			c.T.Errorf("the address of the form %s gives %s", route, home.Status)
		}
	}
}

// asUpload sends the typed text as a file too.
func (c *Crawl) asUpload(fields url.Values) (kind, body string) {
	var text strings.Builder
	parts := multipart.NewWriter(&text) // A Builder takes every write.
	file, _ := parts.CreateFormFile("file", c.Typed)
	_, _ = io.WriteString(file, c.Typed)
	for name := range fields {
		_ = parts.WriteField(name, fields.Get(name))
	}
	_ = parts.Close()
	return parts.FormDataContentType(), text.String()
}

// sendOnly follows no redirect.
func (c *Crawl) sendOnly(method, address string, fields url.Values) Answer {
	other, client := *c, *c.Client
	other.Client, client.CheckRedirect = &client, func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return other.send(method, address, fields)
}

// post sends a form as if its page were fresh, and reports whether it was taken.
func (c *Crawl) post(action string, fields url.Values) bool {
	stamp := fmt.Sprint(time.Now().UnixNano(), ".", rand.Text())
	if old := queryOf(action).Get(templates.StampField); old != "" {
		action = strings.Replace(action, old, stamp, 1)
	} else {
		fields = maps.Clone(fields)
		fields.Set(templates.StampField, stamp)
	}
	a := c.send(http.MethodPost, action, fields)
	c.read(a)
	if a.StatusCode >= http.StatusBadRequest {
		c.checkRefusal(a, fields)
		return false
	}
	if again := c.sendOnly(http.MethodPost, action, fields); again.Header.Get("Idempotent-Replayed") != "true" {
		c.T.Errorf("a second click on %s is no repeat of the first: %s", action, again.Status)
	}
	return true
}

func (c *Crawl) checkRefusal(a Answer, sent url.Values) {
	if !strings.Contains(a.Text, `id="refusal"`) {
		c.T.Errorf("%s is refused with a bare %s", a.Request.URL, a.Status)
		return
	}
	action := strings.TrimPrefix(a.Request.URL.EscapedPath(), c.basePath)
	typed := c.forms[c.routeOf(http.MethodPost, action)].fields
	for node := range a.Tree.Descendants() {
		if to, _, _ := strings.Cut(attributeOf(node, "action"), "?"); to != c.basePath+action || attributeOf(node, "method") != "post" {
			continue
		}
		for control := range node.Descendants() {
			name, value := attributeOf(control, "name"), attributeOf(control, "value")
			if control.Data == "textarea" && control.FirstChild != nil {
				value = control.FirstChild.Data
			}
			// Where the form is not the one that was sent, the notice lists what was.
			if typed.Get(name) == c.Typed && (control.Data == "textarea" || attributeOf(control, "type") == "text") &&
				value != sent.Get(name) && !strings.Contains(a.Text, "What you sent") {
				c.T.Errorf("%s came back with %s=%q", a.Request.URL, name, value)
			}
		}
		return
	}
}
