package e2e

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	"github.com/labstack/echo/v4"

	"github.com/retrylens/retrylens/internal/app"
	"github.com/retrylens/retrylens/internal/app/apptest"
	"github.com/retrylens/retrylens/web"
)

const (
	basePath    = "/tools/lens"
	editorToken = "editor-a81f03c7d95b42e6"
	viewerToken = "viewer-5c2e97b4016fd8a3"
	ingestToken = "ingest-e07d6a31bf4c8952"
)

// visitor is a client with cookies. Its paths are relative to base.
type visitor struct {
	t      *testing.T
	base   string
	client *http.Client
	// headers go with every request, as names and values.
	headers []string
}

type answer struct {
	*http.Response
	text string
}

func visit(t *testing.T, base string, headers ...string) *visitor {
	jar, _ := cookiejar.New(nil)
	return &visitor{t, base, &http.Client{Jar: jar}, headers}
}

func (v *visitor) send(method, path, body string, headers ...string) answer {
	v.t.Helper()
	request, err := http.NewRequest(method, v.base+path, strings.NewReader(body))
	if err != nil {
		v.t.Fatal(err)
	}
	for all := append(append([]string{}, v.headers...), headers...); len(all) > 0; all = all[2:] {
		request.Header.Set(all[0], all[1])
	}
	response, err := v.client.Do(request)
	if err != nil {
		v.t.Fatal(err)
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		v.t.Fatal(err)
	}
	return answer{response, string(text)}
}

func (v *visitor) must(status int, method, path, body string, headers ...string) answer {
	v.t.Helper()
	a := v.send(method, path, body, headers...)
	if a.StatusCode != status {
		v.t.Fatalf("%s %s: %s, want %d: %.2000s", method, path, a.Status, status, a.text)
	}
	return a
}

func (v *visitor) post(path string, fields url.Values) answer {
	v.t.Helper()
	return v.send(http.MethodPost, path, fields.Encode(), "Content-Type", echo.MIMEApplicationForm)
}

type object = map[string]any

func toJSON(value any) string {
	text, _ := json.Marshal(value)
	return string(text)
}

func withTokens(o *app.Options) {
	o.Token, o.ViewerToken, o.IngestToken = editorToken, viewerToken, ingestToken
}

// startBehindProxy starts a server with tokens, under basePath of a reverse proxy that replaces
// Host. A request that leaves the base path, or a cookie that would, fails the test.
func startBehindProxy(t *testing.T, configure ...func(*app.Options)) *apptest.Server {
	front := httptest.NewUnstartedServer(nil)
	t.Cleanup(front.Close)
	public := "http://" + front.Listener.Addr().String() + basePath
	server := apptest.Start(t, append(configure, withTokens, func(o *app.Options) { o.PublicURL = public })...)
	routes := http.NewServeMux()
	routes.Handle(basePath+"/", &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(&url.URL{Scheme: "http", Host: server.Addresses.Pages})
			r.SetXForwarded()
		},
		ModifyResponse: func(r *http.Response) error {
			for _, cookie := range r.Cookies() {
				if cookie.Path != basePath || !cookie.HttpOnly {
					t.Errorf("%s sets the cookie %s", r.Request.URL, cookie)
				}
			}
			return nil
		},
	})
	routes.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		t.Errorf("%s is outside the base path", r.URL)
		http.NotFound(w, r)
	})
	front.Config.Handler = routes
	front.Start()
	return server
}

// router has the routes of a server with no login.
func router() *echo.Echo { return web.New(web.Config{}).(*echo.Echo) }
