package e2e

import (
	"io"
	"maps"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/google/go-cmp/cmp"
	"github.com/labstack/echo/v4"
	"github.com/tidwall/gjson"

	"github.com/retrylens/retrylens/internal/alert"
	"github.com/retrylens/retrylens/internal/alert/outbox"
	"github.com/retrylens/retrylens/internal/app/apptest"
)

var routeParameter = regexp.MustCompile(`:(\w+)`)

func operationOf(method, route string) string {
	return method + " " + routeParameter.ReplaceAllString(route, "{$1}")
}

// closed merges allOf and forbids other fields. The document itself leaves room for later
// ones, but one that it does not mention must fail here.
func closed(s *openapi3.Schema, seen map[*openapi3.Schema]*openapi3.Schema) *openapi3.Schema {
	if done := seen[s]; done != nil {
		return done
	}
	c := new(*s)
	seen[s] = c
	if len(s.AllOf) > 0 {
		*c = *closed(s.AllOf[0].Value, seen)
		c.Nullable, c.Properties = s.Nullable, maps.Clone(c.Properties)
		for _, part := range s.AllOf[1:] {
			maps.Copy(c.Properties, closed(part.Value, seen).Properties)
			c.Required = slices.Concat(c.Required, closed(part.Value, seen).Required)
		}
		return c
	}
	if s.Items != nil {
		c.Items = closed(s.Items.Value, seen).NewRef()
	}
	if len(s.Properties) > 0 {
		c.Properties, c.AdditionalProperties.Has = openapi3.Schemas{}, new(false)
		for name, property := range s.Properties {
			c.Properties[name] = closed(property.Value, seen).NewRef()
		}
	}
	return c
}

// conforming is a transport that holds each exchange to the document.
type conforming struct {
	t        *testing.T
	document *openapi3.T
	routes   *echo.Echo
	// succeeded holds the operations that were seen to work.
	succeeded map[string]bool
	tried     map[*openapi3.Parameter]bool
}

func (c *conforming) RoundTrip(request *http.Request) (*http.Response, error) {
	context := c.routes.NewContext(nil, nil)
	c.routes.Router().Find(request.Method, strings.TrimPrefix(request.URL.EscapedPath(), basePath), context)
	name := operationOf(request.Method, context.Path())
	item := c.document.Paths.Value(strings.Fields(name)[1])
	if item == nil || item.GetOperation(request.Method) == nil {
		c.t.Fatalf("web/openapi.yaml lacks %s", name)
	}
	input := &openapi3filter.RequestValidationInput{
		Request: request, PathParams: map[string]string{},
		Route:   &routers.Route{Spec: c.document, PathItem: item, Method: request.Method, Operation: item.GetOperation(request.Method)},
		Options: &openapi3filter.Options{AuthenticationFunc: openapi3filter.NoopAuthenticationFunc, IncludeResponseStatus: true, MultiError: true},
	}
	input.Options.WithCustomSchemaErrorFunc(func(err *openapi3.SchemaError) string {
		return strings.Join(err.JSONPointer(), ".") + ": " + err.Reason
	})
	for _, parameter := range context.ParamNames() {
		input.PathParams[parameter] = context.Param(parameter)
	}
	refusal := openapi3filter.ValidateRequest(request.Context(), input)
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	output := &openapi3filter.ResponseValidationInput{RequestValidationInput: input, Status: response.StatusCode, Header: response.Header, Options: input.Options}
	if err := openapi3filter.ValidateResponse(request.Context(), output.SetBodyBytes(body)); err != nil {
		c.t.Errorf("the %d of %s is not as web/openapi.yaml says: %.600v", response.StatusCode, name, err)
	}
	if response.StatusCode < 300 {
		if c.succeeded[name] = true; refusal != nil {
			c.t.Errorf("%s takes a request that web/openapi.yaml refuses: %v", name, refusal)
		}
	}
	response.Body = io.NopCloser(strings.NewReader(string(body)))
	return response, err
}

// readAll calls each GET that needs no id: plain, and once with each value that a parameter lists.
func (c *conforming) readAll(api *visitor) {
	for path, item := range c.document.Paths.Map() {
		if item.Get == nil || strings.Contains(path, "{") {
			continue
		}
		if api.send("GET", path, "").StatusCode != http.StatusOK {
			continue
		}
		for _, parameter := range item.Get.Parameters {
			if c.tried[parameter.Value] {
				continue
			}
			c.tried[parameter.Value] = true
			for _, value := range parameter.Value.Schema.Value.Enum {
				// All time is no period to compare.
				if query := (url.Values{parameter.Value.Name: {value.(string)}}).Encode(); path+"?"+query != "/api/v1/bills/compare?range=all" {
					api.must(200, "GET", path+"?"+query, "")
				}
			}
		}
	}
}

func TestTheAPIIsAsItsOpenAPIDocumentSays(t *testing.T) {
	t.Parallel()
	server := startBehindProxy(t)
	api := visit(t, server.PagesURL(), "Authorization", "Bearer "+editorToken, "Content-Type", "application/json")
	document, err := openapi3.NewLoader().LoadFromData([]byte(api.must(200, "GET", "/api/v1/openapi.json", "").text))
	if err == nil {
		err = document.Validate(t.Context())
	}
	if err != nil || document.Servers[0].URL != server.PagesURL() {
		t.Fatal(err, document)
	}
	registered, described, seen := map[string]bool{}, map[string]bool{}, map[*openapi3.Schema]*openapi3.Schema{}
	for _, route := range router().Routes() {
		if strings.HasPrefix(route.Path, "/api/") {
			registered[operationOf(route.Method, route.Path)] = true
		}
	}
	for path, item := range document.Paths.Map() {
		for method, operation := range item.Operations() {
			described[method+" "+path] = true
			for _, response := range operation.Responses.Map() {
				if content := response.Value.Content.Get("application/json"); content != nil {
					content.Schema = closed(content.Schema.Value, seen).NewRef()
				}
			}
		}
	}
	if diff := cmp.Diff(registered, described); diff != "" {
		t.Fatalf("-registered +described in web/openapi.yaml:\n%s", diff)
	}

	check := &conforming{t, document, router(), map[string]bool{}, map[*openapi3.Parameter]bool{}}
	api.client.Transport = check
	check.readAll(api)
	in := fill(server, api, "refund", "order 7")
	recordings, _ := filepath.Glob("../testdata/recorded/*/*.jsonl")
	server.Import(recordings...)
	for _, file := range []string{"openrouter-activity.csv", "litellm-spend.csv", "cloud/azure-export.csv"} {
		sheet, err := os.ReadFile("../internal/bill/export/testdata/" + file)
		if err != nil {
			t.Fatal(err)
		}
		api.must(201, "POST", "/api/v1/bills/imports", string(sheet), "Content-Type", "text/csv")
		api.must(200, "POST", "/api/v1/bills/imports?preview=true", string(sheet), "Content-Type", "text/csv")
	}
	check.readAll(api)
	useEachOperation(server, api, in)
	api.must(404, "GET", "/api/v1/runs/none", "")
	api.must(401, "GET", "/api/v1/runs", "", "Authorization", "")
	if diff := cmp.Diff(described, check.succeeded); diff != "" {
		t.Errorf("-described +tried by this test:\n%s", diff)
	}
}

func useEachOperation(server *apptest.Server, api *visitor, in *inbox) {
	t := api.t
	call := func(status int, method, path string, body any) gjson.Result {
		api.t.Helper()
		text := ""
		if body != nil {
			text = toJSON(body)
		}
		return gjson.Parse(api.must(status, method, "/api/v1/"+path, text).text)
	}
	for _, list := range []string{"runs", "cases"} {
		for _, id := range call(200, "GET", list+"?limit=1000", nil).Get(list + ".#.id").Array() {
			call(200, "GET", list+"/"+id.Str, nil)
		}
	}
	for _, path := range []string{
		"tasks/refund", "tools/refund", "tools/unseen", "budgets/preview?metric=retries&limit=1", "budgets/preview?metric=retries&limit=1&service=unseen",
		"digest?time_zone=Asia/Tokyo", "bills/compare?range=24h", "what-if?layer=outermost&budget=1&stop_on_permanent=true&breaker_after=2&cooldown=30s",
	} {
		call(200, "GET", path, nil)
	}
	call(204, "POST", "cases/decisions", object{"state": "happened", "cases": []object{{"id": call(200, "GET", "cases", nil).Get("cases.0.id").Str}}})
	call(200, "DELETE", "mutes?rule=no-backoff&service=refund&target=refund", nil)
	for _, query := range []string{"service=refund&a=refund&b=refund", "a_to=2026-11-01T00:00:00Z&b_from=2026-11-01T00:00:00Z"} {
		call(200, "GET", "releases/compare?"+query, nil)
	}
	call(204, "DELETE", "fixes/"+call(200, "GET", "fixes", nil).Get("fixes.0.id").Str, nil)
	call(200, "POST", "erasures", object{"user": "refund"})
	call(200, "DELETE", "tools/refund", nil)
	call(200, "GET", "tools/refund", nil)
	call(200, "POST", "bills/meters", object{"meter": "Zephyr Inp glbl Tokens", "model": "zephyr", "kind": "input"})
	api.must(201, "POST", "/api/v1/imports", `{"traceId": "a1", "id": "b1", "timestamp": 1772359200000000, "duration": 1}`, "Content-Type", "text/plain")
	call(200, "DELETE", "bills/imports/"+call(200, "GET", "bills/imports", nil).Get("imports.0.id").Str, nil)
	call(204, "DELETE", "stops/"+call(200, "GET", "stops", nil).Get("stops.0.id").Str, nil)
	call(200, "GET", "stops", nil)
	call(204, "DELETE", "silences/"+call(200, "GET", "silences", nil).Get("silences.0.id").Str, nil)
	for list, draft := range map[string]object{
		"budgets": {"name": "dear", "metric": "retry_cost", "limit": "0.5", "per": "1h"},
		"watches": {"name": "old", "event": "case_open", "after": "48h"},
	} {
		path := list + "/" + call(201, "POST", list, draft).Get("id").Str
		draft["notify"] = in.channels()
		call(200, "PUT", path, draft)
		call(200, "GET", path, nil)
		call(200, "POST", path+"/test", nil)
		failed := alert.Message{
			ID: list, TriggerID: strings.TrimPrefix(path, list+"/"), Channel: alert.Channel{Type: alert.Slack}, Created: time.Now(),
			Notice: alert.NewNotice([]alert.Alert{{Event: alert.CaseOpen}}, ""), State: alert.Failed, Tries: []alert.Try{{Result: "404 Not Found"}},
		}
		if err := (outbox.Outbox{Store: server.Store}).WriteMessages(t.Context(), failed); err != nil {
			t.Fatal(err)
		}
		call(202, "POST", "deliveries/"+list+"/resend", nil)
		call(204, "DELETE", path, nil)
	}
}
