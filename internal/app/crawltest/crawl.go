// Package crawltest walks a server's pages for a test. It starts from the router's own list, follows
// links and fills in forms, so that it also finds the pages and fields that are added later.
package crawltest

import (
	"io"
	"net/http"
	"net/url"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/labstack/echo/v4"
	"golang.org/x/net/html"

	"github.com/retrylens/retrylens/templates"
	"github.com/retrylens/retrylens/web"
)

// A Crawl checks the address of every link on the pages that it sees, and follows one link of each kind.
// RETRYLENS_TEST_CRAWL=N follows N instead, and tells kinds apart in both ways.
type Crawl struct {
	T *testing.T
	// Client is signed in. Base is the address of the pages, with their base path.
	Client *http.Client
	Base   string
	// Typed goes into every text field. With none, no form is sent.
	Typed string
	// BySource makes a kind of link the routes that it leads from and to. Otherwise it is a route and a parameter.
	BySource bool
	// Inspect sees every answer.
	Inspect func(Answer)

	routes   *echo.Echo
	basePath string
	queue    []link
	// followed counts the links of each kind, and seen holds their addresses.
	followed map[string]int
	seen     map[string]bool
	// parameters holds, by route, an address for each parameter that it is sent.
	parameters map[string]map[string]string
	forms      map[string]form
}

// An Answer has a Tree if it is HTML.
type Answer struct {
	*http.Response
	Text string
	Tree *html.Node
	// Route served it. From is the route of the page that links to it, if a link in its main part was followed.
	Route, From string
}

type link struct{ address, from string }

// Run returns once every page was seen. It also starts from the given addresses.
func (c *Crawl) Run(more ...string) {
	c.routes, _ = web.New(web.Config{}).(*echo.Echo)
	base, _ := url.Parse(c.Base)
	c.basePath, c.followed, c.seen = base.Path, map[string]int{}, map[string]bool{}
	c.parameters, c.forms = map[string]map[string]string{}, map[string]form{}
	for _, address := range more {
		c.enqueue(link{address: address})
	}
	var pages []string
	for _, route := range c.routes.Routes() {
		isPage, isFixed := !strings.HasPrefix(route.Path, "/api/"), !strings.ContainsAny(route.Path, ":*")
		if route.Method == http.MethodGet && isFixed && (isPage || c.Typed != "") {
			c.add(link{address: route.Path})
		} else if route.Method == http.MethodGet && isPage {
			pages = append(pages, route.Path)
		}
	}
	for ; len(c.queue) > 0; c.queue = c.queue[1:] {
		a := c.send(http.MethodGet, c.queue[0].address, nil)
		a.From = c.queue[0].from
		c.read(a)
	}
	for _, page := range pages {
		if c.parameters[page] == nil {
			c.T.Errorf("no link leads to %s: give the server what it shows", page)
		}
	}
	c.T.Logf("%d addresses of %d routes, and %d forms", len(c.seen), len(c.parameters), len(c.forms))
}

func (c *Crawl) routeOf(method, address string) string {
	context := c.routes.NewContext(nil, nil)
	path, _, _ := strings.Cut(address, "?")
	c.routes.Router().Find(method, path, context)
	return context.Path()
}

// add follows a link if it is of a new kind.
func (c *Crawl) add(l link) {
	route, source := c.routeOf(http.MethodGet, l.address), ""
	if c.BySource {
		source = l.from
	}
	kinds := []string{source + " " + route}
	each, _ := strconv.Atoi(os.Getenv("RETRYLENS_TEST_CRAWL"))
	for name := range queryOf(l.address) {
		if isOwn(route, name) && (!c.BySource || each > 0) {
			kinds = append(kinds, source+" "+route+" "+name)
		}
	}
	if !c.seen[l.address] && slices.ContainsFunc(kinds, func(kind string) bool { return c.followed[kind] < max(1, each) }) {
		for _, kind := range kinds {
			c.followed[kind]++
		}
		c.enqueue(l)
	}
}

func (c *Crawl) enqueue(l link) {
	route := c.routeOf(http.MethodGet, l.address)
	if c.parameters[route] == nil {
		c.parameters[route] = map[string]string{}
	}
	for name := range queryOf(l.address) {
		if c.parameters[route][name] == "" && isOwn(route, name) {
			c.parameters[route][name] = l.address
		}
	}
	c.seen[l.address], c.queue = true, append(c.queue, l)
}

// isOwn leaves out the time range, which all routes read with the same code, for all but one of them.
func isOwn(route, parameter string) bool {
	return route == "/runs" || !templates.IsTimeParam(parameter)
}

func queryOf(address string) url.Values {
	_, query, _ := strings.Cut(address, "?")
	values, _ := url.ParseQuery(query)
	return values
}

func (c *Crawl) send(method, address string, fields url.Values) Answer {
	kind, body := echo.MIMEApplicationForm, fields.Encode()
	if queryOf(address).Has(templates.StampField) {
		kind, body = c.asUpload(fields)
	}
	request, err := http.NewRequestWithContext(c.T.Context(), method, c.Base+address, strings.NewReader(body))
	if err != nil {
		c.T.Fatal(err)
	}
	request.Header.Set(echo.HeaderContentType, kind)
	response, err := c.Client.Do(request)
	if err != nil {
		c.T.Fatal(err)
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode >= http.StatusInternalServerError {
		c.T.Errorf("%s %s: %s, %v", method, address, response.Status, err)
	}
	a := Answer{Response: response, Text: string(text), Route: c.routeOf(response.Request.Method, strings.TrimPrefix(response.Request.URL.EscapedPath(), c.basePath))}
	if strings.HasPrefix(response.Header.Get(echo.HeaderContentType), echo.MIMETextHTML) {
		a.Tree, _ = html.Parse(strings.NewReader(a.Text)) // fails only if its reader does
	}
	return a
}

func attributeOf(node *html.Node, name string) string {
	if at := slices.IndexFunc(node.Attr, func(a html.Attribute) bool { return a.Key == name }); at >= 0 {
		return node.Attr[at].Val
	}
	return ""
}

// sourceOf leaves out the links that all pages share.
func sourceOf(a Answer, node *html.Node) string {
	for above := range node.Ancestors() {
		if above.Data == "main" {
			return a.Route
		}
	}
	return ""
}

func (c *Crawl) read(a Answer) {
	if c.Inspect(a); a.Tree == nil {
		return
	}
	for node := range a.Tree.Descendants() {
		for _, name := range []string{"href", "src", "action", "formaction", "hx-get", "hx-post", "data-await-runs"} {
			whole, _, _ := strings.Cut(attributeOf(node, name), "#")
			if whole == "" {
				continue
			}
			address, inside := strings.CutPrefix(whole, c.basePath)
			// A browser would tidy such a path into another.
			page, _, _ := strings.Cut(strings.ReplaceAll(strings.ToLower(address), "%2e", "."), "?")
			switch {
			case !inside || !strings.HasPrefix(address, "/") || strings.HasPrefix(address, c.basePath) || path.Clean(page) != page:
				c.T.Errorf("%s has %s=%q", a.Request.URL, name, whole)
			case name == "action" && attributeOf(node, "method") == "post":
				c.noteForm(address, node)
			case name == "action" && c.Typed != "":
				page, _, _ = strings.Cut(address, "?")
				c.add(link{address: page + "?" + c.fillIn(node).Encode()})
			case !slices.Contains([]string{"action", "formaction", "hx-post"}, name):
				c.add(link{address, sourceOf(a, node)})
			}
		}
	}
}
