package sqlread

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/semaphore"

	"github.com/retrylens/retrylens/internal/access"
)

// user is the name that people sign in with.
const user = "viewer"

// mostAtOnce leaves the engine to the audit. Further queries wait, as a dashboard sends all of its own together.
const mostAtOnce = 2

const codeHeader = "X-Clickhouse-Exception-Code"

// passedOn are the parameters that shape only the answer. Clients send settings too, which the login could not change.
var passedOn = []string{"default_format", "compress", "enable_http_compression", "client_protocol_version", "wait_end_of_query"}

// PortOptions configures a port.
type PortOptions struct {
	Reader *Reader
	// Engine is the address of the engine's HTTP interface, with the reader's login.
	Engine *url.URL
	// Password is what people sign in with.
	Password string
}

type port struct {
	PortOptions
	tries   access.Tries
	running *semaphore.Weighted
	proxy   httputil.ReverseProxy
}

// NewPort speaks ClickHouse's HTTP interface, and passes on the queries that the reader would run.
func NewPort(options PortOptions) http.Handler {
	p := &port{PortOptions: options, running: semaphore.NewWeighted(mostAtOnce)}
	p.tries.IgnoreRepeats = true
	p.proxy = httputil.ReverseProxy{
		Rewrite: func(*httputil.ProxyRequest) {},
		// An open connection would hold the engine's stop up.
		Transport: &http.Transport{DisableKeepAlives: true, DisableCompression: true},
		ModifyResponse: func(answer *http.Response) error {
			if code, _ := strconv.Atoi(answer.Header.Get(codeHeader)); isOutOfReach(code) {
				return errOnlyViews
			}
			return nil
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) { fail(w, err) },
	}
	return p
}

func (p *port) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path == "/ping" {
		fmt.Fprintln(w, "Ok.")
		return
	}
	if !p.signIn(w, r) {
		return
	}
	query, err := queryOf(r)
	if err == nil {
		err = p.running.Acquire(r.Context(), 1)
	}
	if err == nil {
		defer p.running.Release(1)
		err = p.Reader.check(r.Context(), query)
	}
	var checked *http.Request
	if err == nil {
		checked, err = p.requestFor(r, query)
	}
	if err != nil {
		fail(w, err)
		return
	}
	p.proxy.ServeHTTP(w, checked)
}

func (p *port) signIn(w http.ResponseWriter, r *http.Request) bool {
	const authenticationFailed = 516
	name, password, _ := r.BasicAuth()
	name = cmp.Or(name, r.Header.Get("X-Clickhouse-User"), r.URL.Query().Get("user"))
	password = cmp.Or(password, r.Header.Get("X-Clickhouse-Key"), r.URL.Query().Get("password"))
	right := access.Matches(password, p.Password) && name == user
	client, _, _ := net.SplitHostPort(r.RemoteAddr)
	switch wait := p.tries.Try(client, password, right); {
	case wait > 0:
		w.Header().Set("Retry-After", strconv.Itoa(int(wait.Seconds())+1))
		answer(w, http.StatusTooManyRequests, authenticationFailed, "too many wrong passwords came from your address; try again in some minutes")
	case !right:
		answer(w, http.StatusForbidden, authenticationFailed, "sign in as "+user+", with the value of --sql-password")
	default:
		return true
	}
	return false
}

// queryOf joins the parameter and the body, as ClickHouse does.
func queryOf(r *http.Request) (string, error) {
	if r.Header.Get("Content-Encoding") != "" || r.URL.Query().Get("decompress") == "1" || strings.HasPrefix(r.Header.Get("Content-Type"), "multipart/") {
		return "", RefusedError("send the query as plain text, with no tables of your own")
	}
	body, err := io.ReadAll(io.LimitReader(r.Body, longestQuery+1))
	if len(body) > longestQuery {
		return "", errTooLong
	}
	return strings.TrimSpace(r.URL.Query().Get("query") + "\n" + string(body)), err
}

// requestFor makes a request anew, so that nothing unchecked gets to the engine.
func (p *port) requestFor(r *http.Request, query string) (*http.Request, error) {
	params := url.Values{}
	for name, values := range r.URL.Query() {
		if slices.Contains(passedOn, name) || strings.HasPrefix(name, "param_") {
			params[name] = values
		}
	}
	checked, err := http.NewRequestWithContext(r.Context(), http.MethodPost, "http://"+p.Engine.Host+"/?"+params.Encode(), strings.NewReader(query))
	if err != nil {
		return nil, err
	}
	password, _ := p.Engine.User.Password()
	checked.SetBasicAuth(p.Engine.User.Username(), password)
	for _, name := range []string{"Accept-Encoding", "X-Clickhouse-Format"} {
		if value := r.Header.Get(name); value != "" {
			checked.Header.Set(name, value)
		}
	}
	return checked, nil
}

func fail(w http.ResponseWriter, err error) {
	const networkError, accessDenied = 210, 497
	if refused, ok := errors.AsType[RefusedError](err); ok {
		answer(w, http.StatusForbidden, accessDenied, refused.Error())
	} else {
		answer(w, http.StatusServiceUnavailable, networkError, "ClickHouse does not answer; try again in a moment")
	}
}

// answer words an error as ClickHouse does, so that its clients show it.
func answer(w http.ResponseWriter, status, code int, message string) {
	w.Header().Set(codeHeader, strconv.Itoa(code))
	http.Error(w, fmt.Sprintf("Code: %d. DB::Exception: %s.", code, message), status)
}
