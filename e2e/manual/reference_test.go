package manual

import (
	"go/constant"
	"go/token"
	"go/types"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/retrylens/retrylens/internal/format"
	"github.com/retrylens/retrylens/internal/manualtest"
)

func TestTheManualListsTheRoutes(t *testing.T) {
	var api struct {
		Paths map[string]map[string]yaml.Node
	}
	if err := yaml.Unmarshal([]byte(read(t, root+"/web/openapi.yaml")), &api); err != nil {
		t.Fatal(err)
	}
	var rows []string
	for path, methods := range api.Paths {
		for method, node := range methods {
			var operation struct{ Summary string }
			if method != "parameters" && node.Decode(&operation) == nil {
				rows = append(rows, manualtest.Row("`"+path+"`", strings.ToUpper(method), operation.Summary))
			}
		}
	}
	slices.SortFunc(rows, func(a, b string) int {
		return strings.Compare(strings.ReplaceAll(a, "`", " "), strings.ReplaceAll(b, "`", " "))
	})
	manualtest.Check(t, "routes.md", manualtest.Head("Path", "Method", "What it does")+strings.Join(rows, ""))
}

// limits name the constant behind each. One whose unit is bytes is written in MiB or KiB.
var limits = []struct{ what, folder, name, unit, beyond string }{
	{"One OTLP export", "ingest", "maxRequest", "bytes", "It is [refused](ingest.md#answers)."},
	{"One OTLP export", "internal/otlp", "MaxRecords", "records", "It is refused."},
	{"One export in a file", "ingest", "maxDocument", "bytes", "The [file](ingest.md#files) is refused."},
	{"A resource", "internal/otlp", "maxResourceAttrs", "attributes", "The others are not stored."},
	{"A run on a server", "internal/parcel", "MaxRunRecords", "records", "The first ones are audited, and the figures are lower bounds."},
	{"A run on a server", "internal/parcel", "MaxRunBytes", "bytes", "The same."},
	{"A run's labels", "internal/scope", "MostLabels", "labels", "The others are dropped, and the run [says so](scopes.md)."},
	{"An attempt's usage", "internal/run", "MaxTokens", "tokens", "Its usage counts as missing."},
	{"A retry counter on a span", "internal/audit/dialect", "maxResends", "resends", "The counter is ignored."},
	{"An event or JSON value in an answer", "internal/audit/wire", "MaxValue", "bytes", "It passes the [tap](tap.md), and its usage is not read."},
	{"Abandoned requests that the tap waits for", "internal/tap", "maxWaiting", "requests", "Further ones are cancelled."},
	{"A provider's bill", "internal/bill/sheet", "MaxSize", "bytes", "It is [refused](bills.md#formats)."},
	{"A provider's bill", "internal/bill/sheet", "MaxRows", "rows", "It is refused."},
	{"A cloud's bill", "internal/bill/sheet", "MaxStreamed", "bytes", "It is [refused](cloud-bills.md)."},
	{"A price list", "internal/app", "maxListSize", "bytes", "It [changes nothing](prices.md#the-list)."},
	{"A budget's or watch's channels", "internal/alert", "mostChannels", "channels", "The save is refused."},
	{"One page of the API's runs", "web", "mostRunsAtOnce", "runs", "The request is refused; use [the cursor](api.md#listing-runs)."},
	{"One bulk decision", "web", "mostCasesAtOnce", "cases", "It is refused."},
	{"A what-if replay", "query", "mostReplayedRuns", "runs", "The newest are [replayed](what-if.md), and the answer says so."},
	{"Retention", "internal/store", "MostDays", "days", "The flag is refused."},
}

func TestTheManualListsTheLimits(t *testing.T) {
	table := manualtest.Head("What", "At most", "Beyond that")
	for _, limit := range limits {
		value, unit := constantIn(t, limit.folder, limit.name), limit.unit
		for _, larger := range []string{"KiB", "MiB", "GiB"} {
			if limit.unit == "bytes" && value%1024 == 0 {
				value, unit = value/1024, larger
			}
		}
		table += manualtest.Row(limit.what, format.Count(value)+" "+unit, limit.beyond)
	}
	manualtest.Check(t, "limits.md", table)
}

// constantIn reads a constant from the source, since most are not exported.
func constantIn(t *testing.T, folder, name string) int64 {
	t.Helper()
	declaration := regexp.MustCompile(`(?m)^(?:const |\t)` + name + ` += ([\d_ <*]+)`)
	files, _ := filepath.Glob(filepath.Join(root, folder, "*.go"))
	for _, file := range files {
		if found := declaration.FindStringSubmatch(read(t, file)); found != nil {
			if result, err := types.Eval(token.NewFileSet(), nil, token.NoPos, found[1]); err == nil {
				value, _ := constant.Int64Val(result.Value)
				return value
			}
		}
	}
	t.Fatalf("%s has no constant %s", folder, name)
	return 0
}
