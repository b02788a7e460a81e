package export

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/klauspost/compress/gzip"

	"github.com/retrylens/retrylens/internal/bill"
	"github.com/retrylens/retrylens/internal/bill/sheet"
)

// The samples of testdata/cloud are written from the clouds' schemas.

// charges writes each line's day, provider, model or item, tokens in and out, and dollars.
func charges(file *bill.File) (lines []string) {
	for _, l := range file.Lines {
		text := fmt.Sprintf("%s %s %s%s $%s", l.From.Format("01-02"), l.Provider, l.Model, l.Item, l.Cost)
		if l.Usage != nil {
			text += fmt.Sprintf(" %d/%d", l.Usage.Input, l.Usage.Output)
		}
		lines = append(lines, text)
	}
	return append(lines, fmt.Sprintf("%s, left out %d worth $%s", file.Words(), file.OtherRows, file.OtherUSD))
}

func gzipped(text string) string {
	var zipped bytes.Buffer
	w := gzip.NewWriter(&zipped)
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	return zipped.String()
}

func TestEveryCloudFormat(t *testing.T) {
	for name, want := range map[string][]string{
		"azure-export.csv": {
			"03-04 azure gpt-4o $10.0003125 4000125/0", "03-04 azure gpt-4o $2 0/200000", "03-05 azure gpt-5-mini $0.05 2000000/0",
			"03-05 azure Zephyr Inp glbl Tokens $0.75", "2026-03-04 to 2026-03-06, left out 1 worth $1231.74",
		},
		"azure-cost-analysis.csv": {
			"03-13 azure gpt-5-mini $1250.5", "03-14 azure text-embedding-3-small $0.125", "2026-03-13 to 2026-03-14, left out 1 worth $3.2",
		},
		"aws-cur.csv": {
			"03-14 aws nova-pro $1.08 1500000/0", "03-14 aws claude-sonnet-4-5 $3 0/200000", "03-14 aws tax $0.25",
			"2026-03-14 to 2026-03-15, left out 1 worth $0.09",
		},
		"aws-cost-explorer.csv": {
			"03-13 aws claude-haiku-4-5 $1200.5", "03-14 aws claude-haiku-4-5 $4.25", "03-14 aws  $0.5", "2026-03-13 to 2026-03-14, left out 2 worth $20.4",
		},
		"google-export.json": {
			"03-14 google gemini-2.5-flash $3 10000000/0", "03-14 google credits and discounts $-0.5", "03-14 google claude-sonnet-4-5 $1.5 0/100000",
			"2026-03-13 to 2026-03-14, left out 1 worth $5",
		},
		"google-report.csv": {"03-14 google gemini-2.5-flash $1.556 0/622400", "2026-03-13 to 2026-03-14, left out 1 worth $0.216"},
		"focus.csv": {
			"03-13 azure gpt-4.1 $2 0/250000", "03-14 aws nova-pro $1.6 2000000/0", "03-14 aws credits and discounts $-0.5",
			"2026-03-13 to 2026-03-14, left out 1 worth $2.3",
		},
	} {
		text := fixture(t, "cloud/"+name)
		texts := []string{text, gzipped(text)}
		if strings.HasSuffix(name, ".json") {
			texts = append(texts, "["+strings.ReplaceAll(strings.TrimSpace(text), "\n", ",\n")+"]")
		}
		for _, text := range texts {
			file := read(t, text, sheet.Options{})
			if diff := cmp.Diff(want, charges(file)); diff != "" || file.Format != strings.Replace(name, ".", "-", 1) || file.Unfit != nil {
				t.Errorf("%s as %s, unfit %v: %s", name, file.Format, file.Unfit, diff)
			}
		}
	}
}

const (
	azureHeader = "Date,MeterCategory,MeterName,Quantity,UnitOfMeasure,Cost,Currency\n"
	azureMeter  = ",Foundry Models,gpt 4o 1120 Inp glbl Tokens,"
	azureRow    = "2026-03-14" + azureMeter
)

// outcome is the error, or else the total, the input tokens, why the file is unfit, and its notes.
func outcome(options sheet.Options, texts ...string) string {
	var parts Parts
	for _, text := range texts {
		if err := parts.Add(strings.NewReader(text)); err != nil {
			return err.Error()
		}
	}
	file, err := parts.Finish(options)
	if err != nil {
		return err.Error()
	}
	tokens := "no tokens"
	if file.InputTokens != nil {
		tokens = fmt.Sprint(*file.InputTokens, " tokens")
	}
	return fmt.Sprintf("$%s, %s, %s, unfit: %v. %s %v", file.CostUSD, tokens, file.Words(), file.Unfit, strings.Join(file.Notes, " "), file.UnknownMeters)
}

func TestNoCurrencyIsSilentlyADollar(t *testing.T) {
	const euros, pounds = azureRow + "1000,1K,2,EUR\n", azureRow + "1000,1K,2,GBP\n"
	const report = "Date,Service description,SKU description,Cost (%s)\n2026-03-14,Gemini API,gemini 2.5 pro input token count,3\n"
	for _, test := range []struct{ text, rate, want string }{
		{azureHeader + euros, "", "the costs are in EUR, and the file has none in US dollars: set the option rate"},
		{azureHeader + euros, "1,25", "$2.5, 1000000 tokens, 2026-03-14, unfit: <nil>. Costs in EUR were turned into US dollars at the rate given, 1.25."},
		{azureHeader + euros, "GBP=1.25", "the costs are in EUR"},
		{azureHeader + euros + pounds, "1.25", "in EUR and GBP: give a rate for each"},
		{azureHeader + euros + pounds, "eur=1.25, GBP=1.5", "$5.5,"},
		{azureHeader + azureRow + "1000,1K,2.5,USD\n", "2", "$2.5,"},
		{azureHeader + azureRow + "1000,1K,2.5,\n", "", "row 2, column Currency: the value is missing"},
		{azureHeader + euros, "0", `the rate is "0"`},
		{azureHeader + azureRow + "1000,1K,2.5,USD\n2026-03-14,Storage,Hot LRS,1,1 GB,7,JPY\n", "", "Left out 1 row of other services. "},
		{"UsageDate,Meter,CostUSD,Cost,Currency\n2026-03-14,o3 Inp glbl Tokens,0,4,EUR\n", "", "the costs are in EUR"},
		{fmt.Sprintf(report, "€"), "", "the costs are in EUR"},
		{fmt.Sprintf(report, "CHF"), "1.2", "$3.6,"},
		{fmt.Sprintf(report, "$"), "", "does not name its currency"},
		{"Currency,AUD\nCurrency exchange rate,1.5\n" + fmt.Sprintf(report, "$"), "", "$2, no tokens, 2026-03-14, unfit: <nil>. Costs in AUD"},
	} {
		if got := outcome(sheet.Options{Rate: test.rate}, test.text); !strings.Contains(got, test.want) {
			t.Errorf("at the rate %q:\n%s got %s\nwant %s", test.rate, test.text, got, test.want)
		}
	}
}

func TestWhatACloudBillSaysOfItself(t *testing.T) {
	const good, vertex = azureRow + "1000,1K,2.5,USD\n", "usage_start_time,service.description,sku.description,usage.amount,usage.unit,cost,currency\n"
	semicolons := strings.NewReplacer(",", ";")
	zipped := gzipped(azureHeader + good)
	for want, texts := range map[string][]string{
		// Units
		"$2.5, no tokens, 2026-03-14, unfit: <nil>. Some meters' quantity": {azureHeader + azureRow + "1000,10K,2.5,USD\n"},
		"$2.5, no tokens, 2026-03-14, unfit: <nil>.  []":                   {azureHeader + azureRow + "1000,Units,2.5,USD\n"},
		"$1.25, 1000000 tokens":                                            {azureHeader + "2026-03-14,Foundry Models,GPT 5 Inpt Glbl 1M Tokens,1,1K,1.25,USD\n"},
		"$0.3125, no tokens":                                               {vertex + "2026-03-14,Vertex AI,Gemini 1.5 Pro Text Input - Predictions,1000000,count,0.3125,USD\n"},
		"[{Zephyr Inp Tokens 4}":                                           {azureHeader + "2026-03-14,Foundry Models,Zephyr Inp Tokens,1,1K,4,USD\n"},
		// Spellings that only a later row settles
		"$1002.75, no tokens, 2026-03-02 to 2026-03-14": {
			semicolons.Replace(azureHeader+"02/03/2026"+azureMeter+",,1.000,USD\n14/03/2026"+azureMeter+",,") + "2,75;USD\n",
		},
		"2026-02-03, unfit: <nil>. No date shows": {azureHeader + "02/03/2026" + azureMeter + "1000,1K,2.5,USD\n"},
		"can have the day or the month first":     {"UsageDate,Meter,CostUSD\n02/03/2026,o3 Inp Tokens,1\n"},
		"$2, no tokens, 2026-03-14,":              {"Bedrock（$）,Total costs（$）,Service\n2,2,Service total\n2,2,2026-03-14\n"},
		// Files with totals and no days
		"$0, no tokens, 2026-03-14, unfit: it was read as \"Azure cost export\", and none of its 1 row": {azureHeader + "2026-03-14,Storage,Hot LRS,1,1 GB,7,USD\n"},
		"$3, no tokens, 2026-02-01 to 2026-03-01, unfit: its costs are not by day: set Granularity":     {"Service,Bedrock($),Total costs($)\n2026-02-01,1,1\n2026-03-01,2,2\n"},
		"unfit: its costs are not by day: set Granularity to Daily":                                     {"ServiceName,Meter,CostUSD\nFoundry Models,o3 Inp Tokens,1\n"},
		"unfit: its costs are not by day: under Billing": {
			"Service description,SKU description,Usage start date,Usage end date,Cost ($)\nGemini API,gemini 2.5 pro input token count,2026-03-01,2026-03-31,3\n",
		},
		"unfit: its rows are sums over more than a day": {strings.ReplaceAll(fixture(t, "anthropic-analytics-cost.json"), "03-15", "03-31")},
		// Parts
		"$7.5, 3000000 tokens":                 {azureHeader + good, gzipped(azureHeader + azureRow + "2000,1K,5,USD\n")},
		"$5, 2000000 tokens, 2026-03-13":       {zipped + gzipped(azureHeader+"2026-03-13"+azureMeter+"1000,1K,2.5,USD\n")},
		"part 2: it holds the same":            {azureHeader + good, zipped},
		"row 4 repeats row 2":                  {zipped + zipped},
		"part 2: only the parts of one export": {azureHeader + good, fixture(t, "generic.csv")},
		"import other files one at a time":     {fixture(t, "generic.csv"), fixture(t, "generic.csv")},
		// Damage
		"this is Parquet: export the bill again":    {"PAR1\x15\x04"},
		"the file was cut short: download it again": {zipped[:len(zipped)-12]},
		"row 3 has 3 fields":                        {azureHeader + good + "2026-03-14,Foundry Models,gpt"},
		`row 3, column Date: "#REF!" is not a date`: {azureHeader + good + "#REF!,,,,,,\n"},
		"row 2, column Cost: the value is missing":  {azureHeader + azureRow + "1000,1K,,USD\n"},
		"row 2, column Date: the date is missing":   {azureHeader + azureMeter + "1000,1K,2.5,USD\n"},
		"row 3 is dated 2062-03-14":                 {azureHeader + good + "2062-03-14" + azureMeter + "1000,1K,2.5,USD\n"},
		"a quote may not be closed":                 {azureHeader + good + "\"" + strings.Repeat(good, 80_000)},
		"the rows do not add up":                    {strings.Replace(fixture(t, "anthropic-analytics-usage.json"), `"product"`, `"rbac_group_id"`, 1)},
	} {
		if got := outcome(sheet.Options{}, texts...); !strings.Contains(got, want) {
			t.Errorf(" got %.300s\nwant %s", got, want)
		}
	}
}
