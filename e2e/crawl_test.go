package e2e

import (
	"cmp"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/labstack/echo/v4"
	"golang.org/x/net/html"
)

// visitsPerRoute bounds a crawl. Each parameter that is new to a route earns another visit.
const visitsPerRoute = 3

// A crawler starts from the router's own list, follows links and fills in forms, so that it
// also finds the pages and fields that are added later.
type crawler struct {
	*visitor
	routes *echo.Echo
	// typed goes into every text field.
	typed string
	// inspect sees every answer, with its tree if it is HTML.
	inspect func(answer, *html.Node)

	queue []string
	// visits holds each route's addresses, and parameters an address for each parameter that it is sent.
	visits     map[string][]string
	parameters map[string]map[string]string
	forms      map[string]form
}

type form struct {
	action string
	fields url.Values
}

// crawl returns once every page was seen. Addresses that lead off the base path fail the test.
func crawl(v *visitor, typed string, inspect func(answer, *html.Node), more ...string) *crawler {
	c := &crawler{visitor: v, routes: router(), typed: typed, inspect: inspect,
		visits: map[string][]string{}, parameters: map[string]map[string]string{}, forms: map[string]form{}}
	for _, address := range more {
		c.add(address)
	}
	var pages []string
	for _, route := range c.routes.Routes() {
		if route.Method == http.MethodGet && !strings.ContainsAny(route.Path, ":*") {
			c.add(route.Path)
		} else if route.Method == http.MethodGet && !strings.HasPrefix(route.Path, "/api/") {
			pages = append(pages, route.Path)
		}
	}
	for ; len(c.queue) > 0; c.queue = c.queue[1:] {
		c.read(c.send("GET", c.queue[0], ""))
	}
	for _, page := range pages {
		if c.visits[page] == nil {
			v.t.Errorf("no link leads to %s: give fill what it shows", page)
		}
	}
	return c
}

func (c *crawler) add(address string) {
	route := routeOf(c.routes, "GET", address)
	if c.parameters[route] == nil {
		c.parameters[route] = map[string]string{}
	}
	wanted := len(c.visits[route]) < visitsPerRoute
	_, query, _ := strings.Cut(address, "?")
	parameters, _ := url.ParseQuery(query)
	for name := range parameters {
		// All routes read the time range with the same code.
		if c.parameters[route][name] == "" && (route == "/runs" || !slices.Contains([]string{"range", "from", "to", "tz"}, name)) {
			c.parameters[route][name], wanted = address, true
		}
	}
	if wanted && !slices.Contains(c.visits[route], address) {
		c.visits[route], c.queue = append(c.visits[route], address), append(c.queue, address)
	}
}

func attributeOf(node *html.Node, name string) (string, bool) {
	if at := slices.IndexFunc(node.Attr, func(a html.Attribute) bool { return a.Key == name }); at >= 0 {
		return node.Attr[at].Val, true
	}
	return "", false
}

func (c *crawler) read(a answer) {
	if a.StatusCode >= 500 {
		c.t.Errorf("%s %s: %s", a.Request.Method, a.Request.URL, a.Status)
	}
	if !strings.HasPrefix(a.Header.Get("Content-Type"), "text/html") {
		c.inspect(a, nil)
		return
	}
	tree, _ := html.Parse(strings.NewReader(a.text)) // fails only if its reader does
	c.inspect(a, tree)
	for node := range tree.Descendants() {
		for _, name := range []string{"href", "src", "action", "formaction", "hx-get", "hx-post", "data-await-runs"} {
			address, _ := attributeOf(node, name)
			if address, _, _ = strings.Cut(address, "#"); address == "" {
				continue
			}
			path, inside := strings.CutPrefix(address, basePath)
			switch method, _ := attributeOf(node, "method"); {
			case !inside || !strings.HasPrefix(path, "/") || strings.HasPrefix(path, basePath):
				c.t.Errorf("%s has %s=%q", a.Request.URL, name, address)
			case name == "action" && method == "post":
				c.forms[routeOf(c.routes, "POST", path)] = form{path, c.fillIn(node)}
			case name == "action":
				path, _, _ = strings.Cut(path, "?")
				c.add(path + "?" + c.fillIn(node).Encode())
			case name != "hx-post" && name != "formaction":
				c.add(path)
			}
		}
	}
}

func (c *crawler) fillIn(form *html.Node) url.Values {
	fields := url.Values{}
	for node := range form.Descendants() {
		name, named := attributeOf(node, "name")
		kind, _ := attributeOf(node, "type")
		value, _ := attributeOf(node, "value")
		switch kind = cmp.Or(kind, node.Data); {
		case !named || fields.Has(name):
		case kind == "select":
			value, _ = attributeOf(node.FirstChild, "value")
			fields.Set(name, value)
		case slices.Contains([]string{"input", "text", "search", "textarea"}, kind):
			fields.Set(name, c.typed)
		default:
			fields.Set(name, value)
		}
	}
	return fields
}

// tamper sends the typed text as each parameter, part of a path and field that the crawl came across.
func (c *crawler) tamper() {
	for route, parameters := range maps.Clone(c.parameters) {
		if fixed, _, varies := strings.Cut(route, ":"); varies {
			c.read(c.send("GET", fixed+url.PathEscape(c.typed), ""))
		}
		for name, address := range maps.Clone(parameters) {
			u, _ := url.Parse(address) // it was visited
			query := u.Query()
			query.Set(name, c.typed)
			c.read(c.send("GET", u.EscapedPath()+"?"+query.Encode(), ""))
		}
	}
	delete(c.forms, routeOf(c.routes, "POST", "/logout"))
	for _, route := range slices.Sorted(maps.Keys(c.forms)) {
		f := c.forms[route]
		c.read(c.post(f.action, f.fields))
		for name, values := range f.fields {
			if values[0] != c.typed {
				changed := maps.Clone(f.fields)
				changed.Set(name, c.typed)
				c.read(c.post(f.action, changed))
			}
		}
	}
}
