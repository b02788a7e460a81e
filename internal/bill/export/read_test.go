package export

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/retrylens/retrylens/internal/bill"
	"github.com/retrylens/retrylens/internal/bill/sheet"
	"github.com/retrylens/retrylens/internal/run"
)

func fixture(t *testing.T, name string) string {
	data, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func read(t *testing.T, text string, options sheet.Options) *bill.File {
	t.Helper()
	file, err := Read(strings.NewReader(text), options)
	if err != nil {
		t.Fatalf("%v\nin:\n%s", err, text)
	}
	return file
}

// describe writes the requests, tokens in and out, dollars, period and measures.
func describe(file *bill.File) string {
	totals, _ := json.Marshal([]any{file.Requests, file.InputTokens, file.OutputTokens, file.CostUSD})
	var measures []bill.Measure
	for _, series := range file.Series {
		if series.Provider == file.Series[0].Provider {
			measures = append(measures, series.Measure)
		}
	}
	return fmt.Sprint(string(totals), " ", file.From.Format("2006-01-02T15:04:05"), "+", file.To.Sub(file.From), " ", measures)
}

func TestEveryFormat(t *testing.T) {
	for name, want := range map[string]string{
		"openai-usage.csv":               `[1560,2120500,5200,null] 2026-03-13T00:00:00+48h0m0s [tokens]`,
		"openai-usage.json":              `[60,120500,4200,null] 2026-03-13T00:00:00+48h0m0s [tokens]`,
		"openai-embeddings.csv":          `[12,34000,0,null] 2026-03-14T00:00:00+24h0m0s [embedding_tokens]`,
		"openai-cost.csv":                `[null,null,null,"1043.751"] 2026-03-13T00:00:00+48h0m0s [dollars]`,
		"openai-cost.json":               `[null,null,null,"0.3"] 2026-03-14T00:00:00+24h0m0s [dollars]`,
		"openai-activity.csv":            `[5,6000,200,null] 2023-11-14T00:00:00+24h0m0s [tokens]`,
		"anthropic-usage.csv":            `[null,293800,2000,null] 2026-03-14T09:00:00+3h0m0s [tokens]`,
		"anthropic-usage.json":           `[null,43800,1200,null] 2026-03-14T00:00:00+24h0m0s [tokens]`,
		"anthropic-cost.csv":             `[null,null,null,"1235.27"] 2026-03-02T00:00:00+312h0m0s [dollars]`,
		"anthropic-cost.json":            `[null,null,null,"1.25456"] 2026-03-13T00:00:00+48h0m0s [dollars]`,
		"anthropic-analytics-usage.json": `[7,43800,1200,null] 2026-03-14T00:00:00+24h0m0s [tokens]`,
		"anthropic-analytics-cost.json":  `[null,null,null,"2.525"] 2026-03-14T00:00:00+24h0m0s [dollars]`,
		"openrouter-activity.csv":        `[2,3000,190,"0.004625"] 2026-03-14T10:00:00+1m1s [tokens dollars]`,
		"openrouter-daily.json":          `[5,5000,1250,"0.015"] 2026-03-14T00:00:00+24h0m0s [tokens dollars]`,
		"litellm-spend.csv":              `[3,4500,130,"0.003115"] 2026-03-14T10:00:00+1m1s [tokens dollars]`,
		"litellm-spend.json":             `[1,1000,60,"0.0031"] 2026-03-14T10:00:00+1s [tokens dollars]`,
		"generic.csv":                    `[1210,3420000,59000,"8.3535"] 2026-03-13T00:00:00+48h0m0s [tokens dollars]`,
	} {
		file := read(t, fixture(t, name), sheet.Options{})
		if got := describe(file); got != want || file.Format != strings.Replace(name, ".", "-", 1) || file.Notes != nil {
			t.Errorf("%s: format %s, notes %q\n got %s\nwant %s", name, file.Format, file.Notes, got, want)
		}
	}
}

func TestLinesSayWhatPricesThem(t *testing.T) {
	line := func(name string, i int) bill.Line { return read(t, fixture(t, name), sheet.Options{}).Lines[i] }
	for i, c := range [][2]any{
		{line("openai-usage.csv", 0).Scope, bill.Scope{Key: "key_live", Project: "proj_shop"}},
		{line("openai-usage.csv", 1).Usage.Tier, "batch"},
		{line("openai-cost.csv", 0).Model, "gpt-4o-2024-08-06"},
		{line("openai-cost.csv", 1).Item, "file search tool calls"},
		{*line("anthropic-usage.json", 0).Usage, run.Usage{Input: 43800, Output: 1200, CacheRead: 40000, CacheWrite: 2800, CacheWrite1h: 300, Tier: "batch"}},
		{line("anthropic-usage.csv", 0).LongContext, false},
		{line("anthropic-usage.csv", 1).LongContext, true},
		{line("anthropic-cost.csv", 0).Item, "web search"},
		{line("litellm-spend.csv", 1).Unserved, true},
		{line("litellm-spend.csv", 2).Provider, "anthropic"},
		{line("generic.csv", 0).Provider, "aws"},
		{read(t, "date,provider,model,key,cost_usd\n2026-03-14,openai,o3,sk-proj-0123456789abcdefwxyz,1", sheet.Options{}).Lines[0].Key, "sk-…wxyz"},
	} {
		if diff := cmp.Diff(c[1], c[0]); diff != "" {
			t.Errorf("case %d: %s", i, diff)
		}
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const header = "date,provider,model,input_tokens,output_tokens,cost_usd\n"
	const clean = header + "2026-03-02,aws,nova,1000,20,1234.5\n2026-03-14,aws,nova,2500,0,0.25\n"
	semicolons := strings.ReplaceAll(header, ",", ";")
	encoded := func(e encoding.Encoding) string {
		text, err := e.NewEncoder().String(strings.ReplaceAll(clean, "nova", "nové"))
		if err != nil {
			t.Fatal(err)
		}
		return text
	}
	dates := func(first, second string) string {
		return strings.NewReplacer("2026-03-02", first, "2026-03-14", second).Replace(clean)
	}
	want := describe(read(t, clean, sheet.Options{}))
	for name, text := range map[string]string{
		"UTF-8 with a mark":     encoded(unicode.UTF8BOM),
		"UTF-16":                encoded(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)),
		"Windows-1252":          encoded(charmap.Windows1252),
		"old Mac line ends":     strings.ReplaceAll(clean, "\n", "\r"),
		"tabs":                  strings.ReplaceAll(clean, ",", "\t"),
		"spaces":                strings.ReplaceAll(clean, ",", " , "),
		"header as words":       "Date,Provider,MODEL,Input Tokens,Output tokens,Cost (USD)\n" + clean[len(header):],
		"German":                "sep=;\n" + semicolons + "02.03.26;aws;nova;1.000;20;1.234,50 $\n14.03.26;aws;nova;2.500;0;0,25 $\n",
		"French":                semicolons + "02/03/2026;aws;nova;1\u202f000;20;1\u00a0234,5\n14/03/2026;aws;nova;2 500;0;0,25\n",
		"American":              header + "3/2/2026 12:00:00 AM,aws,nova,\"1,000\",20,\"$1,234.50\"\n3/14/2026 1:00 PM,aws,nova,\"2,500\",0,$.25\n",
		"points in counts only": semicolons + "2026-03-02;aws;nova;1.000;20;1234.5\n2026-03-14;aws;nova;2.500;0;0.25\n",
		"three decimals":        header + "2026-03-02,aws,nova,1000.000,20.000,1234.500\n2026-03-14,aws,nova,2500.000,0.000,0.250\n",
		"accounting":            strings.Replace(clean, "2500,0,", "2500, - ,", 1),
		"exponents":             header + "2026-03-02,aws,nova,1.000E+03,20.0,1.2345e3\n2026-03-14,aws,nova,2.500E+03,0,2.5E-01\n",
		"month names":           dates("2-Mar-26", `"March 14, 2026"`),
		"serial dates":          dates("46083", "46095.5"),
		"zones":                 dates("2026-03-03T01:00:00+05:30", "2026-03-13 23:00 -0400"),
		"title and footer":      "Costs, March\n\n" + clean + ",,,,,\nExported by finance\n",
		"units":                 header + ",,,-,tokens,$\n" + clean[len(header):],
		"total":                 clean + "Grand Total,,,3500,20,1234.75\n",
		"bare total":            clean + ",,,3500,20,1234.75\n",
		"dated subtotal":        clean + "2026-03-14,aws,Total,2500,0,0.25\n",
		"pasted together":       strings.Replace(clean, "2026-03-14", header+"2026-03-14", 1),
	} {
		if got := describe(read(t, text, sheet.Options{})); got != want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, want)
		}
	}
}

func TestRoundThousandsInAFileWithoutDecimals(t *testing.T) {
	file := read(t, "date;provider;model;input_tokens;output_tokens\n2026-03-14;aws;nova;40.000;1.200\n", sheet.Options{})
	if *file.InputTokens != 40_000 || *file.OutputTokens != 1200 {
		t.Error(describe(file))
	}
}

func TestTimesThatASpreadsheetDestroyed(t *testing.T) {
	for name, damage := range map[string]*strings.Replacer{
		"openrouter-activity.csv": strings.NewReplacer("2026-03-14 10:01:00.836", "01:00.8", "2026-03-14 10:00:00.120", "00:00.1"),
		"openai-usage.csv":        strings.NewReplacer("1773360000", "1.77E+09", "1773446400", "1.77E+09", "1773532800", "1.77E+09"),
	} {
		text := fixture(t, name)
		if got, want := describe(read(t, damage.Replace(text), sheet.Options{})), describe(read(t, text, sheet.Options{})); got != want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, want)
		}
	}
}

func TestAmbiguityIsRefusedUntilAnOptionSettlesIt(t *testing.T) {
	const text = "date;provider;model;cost_usd\n02/03/2026;aws;nova;1.234\n"
	for want, options := range map[string]sheet.Options{
		`row 2, column date: "02/03/2026" can have the day or the month first`: {},
		`row 2, column cost_usd: "1.234" can be 1.234 or 1234`:                 {Dates: sheet.DayFirst},
		`dates is "dmy"`: {Dates: "dmy"},
	} {
		if _, err := Read(strings.NewReader(text), options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	for want, options := range map[string]sheet.Options{
		`"1234"] 2026-03-02`:  {Dates: sheet.DayFirst, Decimal: sheet.Comma},
		`"1.234"] 2026-02-03`: {Dates: sheet.MonthFirst, Decimal: sheet.Point},
	} {
		if got := describe(read(t, text, options)); !strings.Contains(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestBadFilesNameRowAndCause(t *testing.T) {
	const header = "date,provider,model,input_tokens,output_tokens,cost_usd,note\n"
	const good = "2026-03-14,aws,nova,1,1,1,\n"
	edit := func(name, old, replacement string) string {
		return strings.Replace(fixture(t, name), old, replacement, 1)
	}
	for want, text := range map[string]string{
		"more than 500000 rows":                   header + strings.Repeat("1,,,,,,1\n", sheet.MaxRows+1),
		"the file is empty":                       " \n",
		"no header of a known bill":               "name,price\nchair,3\n",
		"save the bill as CSV":                    "PK\x03\x04",
		"but no rows follow":                      header,
		"has no column provider":                  "date,model,cost_usd\n2026-03-14,nova,1\n",
		"two columns of this name":                "date,provider,model,cost_usd,Cost USD\n2026-03-14,aws,nova,1,2\n",
		`row 3, column cost_usd: "#REF!" is not`:  header + good + "2026-03-14,aws,nova,1,1,#REF!,\n",
		`row 2, column cost_usd: "€1" is not`:     header + "2026-03-14,aws,nova,1,1,€1,\n",
		`"1e99999" is not a number`:               header + "2026-03-14,aws,nova,1,1,1e99999,\n",
		"is too large to be right":                header + "2026-03-14,aws,nova,99999999999999999999,1,1,\n",
		`"-1" is not a count`:                     header + "2026-03-14,aws,nova,-1,1,1,\n",
		`"1.5" is not a count`:                    header + "2026-03-14,aws,nova,1.5,1,1,\n",
		`"2026-02-30" is not a date`:              header + "2026-02-30,aws,nova,1,1,1,\n",
		"row 3, column date: the date is missing": header + good + ",aws,nova,1,1,1,\n",
		"row 2 has 8 fields and the header has 7": header + "2026-03-14,aws,nova,1,1,1,50,\n",
		"row 3 has 6 fields and the header has 7": header + good + "2026-03-14,aws,nova,1,1,1",
		"row 3: extraneous or missing":            header + good + "2026-03-14,aws,\"nova,1,1,1,\n" + good,
		"row 4 repeats row 2":                     header + good + header + good,
		"row 4, column cost_usd: the value is":    edit("anthropic-cost.csv", "0.75", ""),
		"the currency is eur":                     edit("openai-cost.csv", "5,usd", "5,eur"),
		"must lie within one UTC day":             edit("openai-cost.json", "1773532800", "1773619200"),
		"input must include the cache":            edit("generic.csv", "3400000", "5"),
		"only the usage of embeddings":            edit("openai-usage.csv", "output_tokens", "other"),
		"data[1].results[0], column input_tokens": edit("openai-usage.json", "120500", "null"),
		"line 3 is not valid JSON":                edit("openai-usage.json", "[]},", "[]}"),
	} {
		if _, err := Read(strings.NewReader(text), sheet.Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestWhatIsMissingIsNoted(t *testing.T) {
	calls := fixture(t, "openrouter-activity.csv")
	for want, text := range map[string]string{
		"No cost in 1 of 2 rows, the first being row ": strings.Replace(calls, "0.0005", "", 1),
		"row 4, which lists call":                      calls + strings.Split(calls, "\n")[1],
		"more pages follow":                            strings.Replace(fixture(t, "openai-cost.json"), "false", "true", 1),
	} {
		if notes := read(t, text, sheet.Options{}).Notes; len(notes) != 1 || !strings.Contains(notes[0], want) {
			t.Errorf("notes %q, want %s", notes, want)
		}
	}
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return len(p), nil }

func TestSizeLimit(t *testing.T) {
	if _, err := Read(endless{}, sheet.Options{}); !errors.Is(err, sheet.ErrTooLarge) {
		t.Errorf("got %v", err)
	}
}
