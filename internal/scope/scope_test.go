package scope

import (
	"encoding/json"
	"flag"
	"fmt"
	"net/url"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/retrylens/retrylens/internal/evidence"
)

func parse(t *testing.T, query string) Scope {
	t.Helper()
	fields, err := url.ParseQuery(query)
	if err != nil {
		t.Fatal(err)
	}
	return Of(fields)
}

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "18") // the command line is parsed later, and can still change it
	m.Run()
}

func TestCovers(t *testing.T) {
	of := parse(t, "service=support&environment=staging&label.tenant=acme")
	for query, want := range map[string]bool{
		"": true, "service=support&sort=cost": true, "environment=+staging&label.tenant=acme": true, "team=(none)": true,
		"environment=production": false, "environment=(none)": false, "label.tenant=Acme": false, "label.plan=pro": false,
	} {
		if got := parse(t, query).Covers(of); got != want {
			t.Errorf("%q covers it: %v", query, got)
		}
	}
}

func TestAScopeSurvivesJSONAndAnAddress(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var s Scope
		for name, value := range rapid.MapOf(rapid.StringN(1, 8, -1), rapid.String()).Draw(t, "labels") {
			s = s.With(LabelPrefix+name, value)
		}
		s = s.With(rapid.SampledFrom(Dimensions).Draw(t, "dimension").Key, rapid.String().Draw(t, "value")).Trimmed()
		var decoded Scope
		if text, err := json.Marshal(s); err != nil || json.Unmarshal(text, &decoded) != nil || decoded != s {
			t.Fatalf("%+v became %+v (%v)", s, decoded, err)
		}
		fields := url.Values{}
		for key, value := range s.All() {
			fields.Set(key, value)
		}
		if Of(fields) != s {
			t.Fatalf("%+v became %+v", s, Of(fields))
		}
	})
}

func record(service string, resource string, attrs ...string) *evidence.Record {
	r := &evidence.Record{Origin: evidence.Origin{Service: service}}
	for pair := range strings.FieldsSeq(resource) {
		key, value, _ := strings.Cut(pair, "=")
		r.Origin.Resource.Set(key, value)
	}
	for _, pair := range attrs {
		key, value, _ := strings.Cut(pair, "=")
		r.Attrs.Set(key, value)
	}
	return r
}

func TestARunsScopeComesFromItsOwnService(t *testing.T) {
	f := NewFinder("support", parse(t, "team=acme.owner&label.tenant=acme.tenant"))
	f.Read(record("gateway", "service.version=9 deployment.environment.name=edge", "user.id=ada", "retrylens.label.plan=pro"))
	f.Read(record("support", "deployment.environment=staging vcs.ref.head.revision=0a1b service.version=1.2 service.namespace=shop"))
	f.Read(record("support", "", "acme.owner=Customer Care", "acme.tenant=acme", "retrylens.label.tenant=other", "user.id=bob"))
	want := parse(t, "service=support&environment=staging&version=1.2&team=Customer+Care&user=ada&label.plan=pro&label.tenant=acme")
	if got, cut := f.Scope(); got != want || cut {
		t.Errorf("got %+v, cut %v", got, cut)
	}
}

func TestLimitsSayThatTheyCut(t *testing.T) {
	var many []string
	for i := range MostLabels + 3 {
		many = append(many, fmt.Sprintf("retrylens.label.a%02d=x", i))
	}
	for name, test := range map[string]struct {
		attrs      []string
		key, value string
	}{
		"too many":     {append(many, "acme.tenant=acme"), "label.tenant", "acme"},
		"a long value": {[]string{"retrylens.label.note=" + strings.Repeat("é", LongestTag+1)}, "label.note", strings.Repeat("é", LongestTag)},
		"a long name":  {[]string{"retrylens.label." + strings.Repeat("n", LongestLabelName+1) + "=x", "retrylens.label.n=y"}, "label.n", "y"},
	} {
		f := NewFinder("", parse(t, "label.tenant=acme.tenant"))
		f.Read(record("", "", test.attrs...))
		got, cut := f.Scope()
		if _, problem := got.Check(); !cut || problem != "" || got.Get(test.key) != test.value {
			t.Errorf("%s: %+v, cut %v, %s", name, got, cut, problem)
		}
	}
}
