package main

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/alecthomas/kong"
	"github.com/getkin/kin-openapi/openapi3"
	"github.com/google/go-cmp/cmp"
	"github.com/labstack/echo/v4"

	"github.com/retrylens/retrylens/web"
)

const openAPIDocument = "../../web/openapi.yaml"

// A surface is what a program can rely on, a line for each name. A line that ends in demanded
// is the other way round: it is what the name before it asks of the program.
type surface map[string]bool

const demanded = " is required"

func (s surface) add(words ...string) { s[strings.Join(words, " ")] = true }

func (s surface) lines() []string { return slices.Sorted(maps.Keys(s)) }

// breaks lists what is gone since a release, and what an old command or object has begun to demand.
func (s surface) breaks(released surface) (found []string) {
	for _, line := range released.lines() {
		if !s[line] && !strings.HasSuffix(line, demanded) {
			found = append(found, "gone: "+line)
		}
	}
	for _, line := range s.lines() {
		name, demands := strings.CutSuffix(line, demanded)
		if demands && !released[line] && released[name[:strings.LastIndex(name, " ")]] {
			found = append(found, "new: "+line)
		}
	}
	return found
}

func commandsAndRoutes() surface {
	s := surface{}
	s.addCommand(newParser(context.Background(), &commands{}).Model.Node, "retrylens")
	for _, route := range web.New(web.Config{}).(*echo.Echo).Routes() {
		if route.Method != echo.RouteNotFound {
			s.add(route.Method, route.Path)
		}
	}
	return s
}

func (s surface) addCommand(node *kong.Node, name string) {
	s.add(name)
	addValue := func(word string, value *kong.Value) {
		s.add(name, word)
		for _, choice := range value.EnumSlice() {
			if choice != "" {
				s.add(name, word, choice)
			}
		}
		if value.IsCumulative() {
			s.add(name, word, "repeats")
		}
		if value.Required {
			s.add(name, word+demanded)
		}
	}
	for _, flag := range node.Flags {
		addValue("--"+flag.Name+map[bool]string{false: "=VALUE"}[flag.IsBool()], flag.Value)
		for _, variable := range flag.Envs {
			s.add(name, "$"+variable)
		}
		if flag.Short != 0 {
			s.add(name, "-"+string(flag.Short))
		}
	}
	for i, argument := range node.Positional {
		addValue(fmt.Sprint("ARGUMENT", i+1), argument)
	}
	for _, child := range node.Children {
		s.addCommand(child, name+" "+child.Name)
	}
}

func apiOf(t *testing.T, file string) surface {
	document, err := openapi3.NewLoader().LoadFromFile(file)
	if err != nil {
		t.Fatal(err)
	}
	s := surface{}
	for path, item := range document.Paths.Map() {
		for method, operation := range item.Operations() {
			s.addOperation(method+" "+path, slices.Concat(item.Parameters, operation.Parameters), operation)
		}
	}
	return s
}

func (s surface) addOperation(name string, parameters openapi3.Parameters, operation *openapi3.Operation) {
	s.add(name)
	for _, parameter := range parameters {
		at := name + " " + parameter.Value.In + ":" + parameter.Value.Name
		s.addSchema(at, parameter.Value.Schema, true, nil)
		if parameter.Value.Required {
			s.add(at + demanded)
		}
	}
	if body := operation.RequestBody; body != nil {
		for format, content := range body.Value.Content {
			s.addSchema(name+" takes "+format, content.Schema, true, nil)
		}
	}
	for status, response := range operation.Responses.Map() {
		s.add(name, status)
		for format, content := range response.Value.Content {
			s.addSchema(name+" "+status+" "+format, content.Schema, false, nil)
		}
	}
}

// addSchema adds a value and its fields. One that the program sends must not demand more, and
// one that it is sent must not promise less.
func (s surface) addSchema(at string, ref *openapi3.SchemaRef, sent bool, within []*openapi3.Schema) {
	if s.add(at); ref == nil || slices.Contains(within, ref.Value) {
		return
	}
	schema := ref.Value
	within = append(within, schema)
	for _, kind := range schema.Type.Slice() {
		s.add(at, "is", kind)
		if !sent && !schema.Nullable && len(within) > 1 && !within[len(within)-2].Nullable {
			s.add(at, "is never null")
		}
	}
	for _, choice := range schema.Enum {
		s.add(at, "can be", fmt.Sprint(choice))
	}
	for _, field := range schema.Required {
		s.add(at, field+map[bool]string{true: demanded, false: " is always there"}[sent])
	}
	for _, part := range slices.Concat(schema.AllOf, schema.OneOf, schema.AnyOf) {
		s.addSchema(at, part, sent, within)
	}
	for field, property := range schema.Properties {
		s.addSchema(at+" "+field, property, sent, within)
	}
	for _, element := range []*openapi3.SchemaRef{schema.Items, schema.AdditionalProperties.Schema} {
		if element != nil {
			s.addSchema(at+" *", element, sent, within)
		}
	}
}

func TestTheCommandsAndRoutesOfEveryReleaseRemain(t *testing.T) {
	for _, folder := range releases(t) {
		text, err := os.ReadFile(filepath.Join(folder, "names.txt"))
		if err != nil {
			t.Fatal(err)
		}
		released := surface{}
		for line := range strings.Lines(string(text)) {
			released.add(strings.TrimSpace(line))
		}
		oldAPI := apiOf(t, filepath.Join(folder, "openapi.yaml"))
		for _, broken := range slices.Concat(commandsAndRoutes().breaks(released), apiOf(t, openAPIDocument).breaks(oldAPI)) {
			t.Errorf("since release %s, %s", filepath.Base(folder), broken)
		}
	}
}

func TestABreakIsToldFromAnAddition(t *testing.T) {
	type (
		before struct {
			Audit struct {
				JSON   bool
				Config string
			} `cmd:""`
		}
		after struct {
			Audit struct {
				JSON, Quiet bool
				Out         string `required:""`
			} `cmd:""`
			Erase struct {
				User string `required:""`
			} `cmd:""`
		}
	)
	released, now := surface{}, surface{}
	released.addCommand(kong.Must(&before{}).Model.Node, "retrylens")
	now.addCommand(kong.Must(&after{}).Model.Node, "retrylens")
	object := func(field string, kind *openapi3.Schema) *openapi3.SchemaRef {
		return openapi3.NewObjectSchema().WithProperty(field, kind).NewRef()
	}
	released.addSchema("run", object("cost", openapi3.NewStringSchema()), false, nil)
	now.addSchema("run", object("cost", openapi3.NewFloat64Schema().WithNullable()), false, nil)
	want := []string{
		"gone: retrylens audit --config=VALUE", "gone: run cost is never null", "gone: run cost is string",
		"new: retrylens audit --out=VALUE is required",
	}
	if diff := cmp.Diff(want, now.breaks(released)); diff != "" {
		t.Error(diff)
	}
}

func (i *installation) writeNames(folder string) {
	document, err := os.ReadFile(openAPIDocument)
	i.must(err)
	i.must(os.WriteFile(filepath.Join(folder, "openapi.yaml"), document, 0o600))
	i.must(os.WriteFile(filepath.Join(folder, "names.txt"), []byte(strings.Join(commandsAndRoutes().lines(), "\n")+"\n"), 0o600))
}
