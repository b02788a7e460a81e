package main

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/retrylens/retrylens/internal/store/engine/enginetest"
)

func TestAnUnpricedModelGetsAPriceInEachWay(t *testing.T) {
	t.Parallel()
	i, dsn := install(t), enginetest.DSN(t)
	write := func(name, text string) { i.must(os.WriteFile(filepath.Join(i.dir, name), []byte(text), 0o600)) }
	write("config.yaml", "aliases: {Smart: gpt-4o}")
	i.serve("--clickhouse", dsn, "--config", "config.yaml")
	defer i.stop()
	for number, model := range []string{"smart", "house-1", "gpt-99"} {
		id := strings.Repeat(string(rune('1'+number)), 16)
		i.post(i.otlp+"/v1/traces", "application/json", []byte(`{"resourceSpans":[{"scopeSpans":[{"spans":[{"traceId":"`+id+id+`","spanId":"`+id+`",
			"name":"chat","startTimeUnixNano":"1790000000000000000","endTimeUnixNano":"1790000001000000000","attributes":[
			{"key":"gen_ai.operation.name","value":{"stringValue":"chat"}},{"key":"gen_ai.request.model","value":{"stringValue":"`+model+`"}},
			{"key":"gen_ai.usage.input_tokens","value":{"intValue":"1000000"}}]}]}]}]}`))
	}
	costs := func(want string) {
		t.Helper()
		i.eventually("the runs cost "+want, func() bool { totals := i.totals(); return totals.Runs == 3 && totals.CostUSD.String() == want })
	}
	costs("2.5")

	builtIn, err := os.ReadFile("../../internal/audit/price/prices.json")
	i.must(err)
	age := "The price list is from " + gjson.GetBytes(builtIn, "date").Str
	for path, want := range map[string]string{"/prices?range=all": "house-1", "/?range=all": "Set a price", "/runs/" + strings.Repeat("2", 32): "model=house-1"} {
		if _, page := i.get(path); !strings.Contains(page, want) || !strings.Contains(page, age) {
			t.Errorf("%s lacks %q or %q", path, want, age)
		}
	}

	form := func(path, input string, want int) {
		t.Helper()
		fields := url.Values{"model": {" House-1 "}, "input": {input}, "output": {"0"}}
		if status, _, _ := call(t.Context(), http.MethodPost, i.pages+path, "application/x-www-form-urlencoded", []byte(fields.Encode())); status != want {
			t.Errorf("%s with %s: status %d, want %d", path, input, status, want)
		}
	}
	form("/prices", "2.5e-6", http.StatusBadRequest)
	form("/prices", "$10", http.StatusOK)
	costs("12.5")
	form("/prices/remove", "", http.StatusOK)
	costs("2.5")

	providers := gjson.GetBytes(builtIn, "providers").Raw
	newer := strings.Replace(providers, `"contains":"openai"},"models":[`, `"contains":"openai"},"models":[
		{"id":"gpt-99","match":{"equals":"gpt-99"},"prices":{"input_mtok":100,"output_mtok":1}},`, 1)
	update := func(args ...string) (string, error) {
		command := i.command(append([]string{"prices", "update", "--clickhouse", dsn}, args...)...)
		command.Stderr = nil
		output, err := command.CombinedOutput()
		return string(output), err
	}
	for want, text := range map[string]string{
		"unexpected end": newer[:len(newer)/2], "is not a price": strings.Replace(newer, `"input_mtok":100`, `"input_mtok":-1`, 1),
		"is partial": "[" + gjson.Get(newer, `#(id=="openai")`).Raw + "]",
	} {
		write("list.json", text)
		if output, err := update("list.json", "--reprice"); err == nil || !strings.Contains(output, want) || !strings.Contains(output, "nothing was changed") {
			t.Errorf("want a refusal with %q, got %v: %s", want, err, output)
		}
	}
	publisher := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("\ufeff" + newer)) }))
	defer publisher.Close()
	if output, err := update(publisher.URL, "--reprice"); err != nil {
		t.Fatal(err, output)
	}
	costs("102.5")
}
