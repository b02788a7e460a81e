package scrub_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/intake/scrub"
)

func TestFiguresIDsAndShortNamesStay(t *testing.T) {
	for key, value := range map[string]string{
		"deployment.environment.name": "Staging EU", "service.version": "2.1.0+build 7", "app.team": "Customer Support",
		"user.email": "anna@example.com", "customer.name": "Müller & Söhne GmbH", "tenant.id": "株式会社サンプル",
		"retrylens.label.feature": "what changed since last week?", "messaging.message.id": "5f2b-77", "prompt_length": "40",
		"acme.inputTokens": "12.5", "acme.response.cached": "true", "gen_ai.prompt.name": "support v2", "acme.queue": "orders/high",
		"http.response.header.retry-after-ms": `["500"]`, "http.response.header.x-request-id": `["req_1"]`,
		"acme.usage": `{"input":5,"details":{"cached":2},"model":"gpt-4.1"}`,
	} {
		if got := scrubbed(t, key, value).Attrs.Get(key); got != value {
			t.Errorf("%s=%s became %q", key, value, got)
		}
	}
}

func TestTextUnderAnUnknownNameIsDropped(t *testing.T) {
	for key, value := range map[string]string{
		"acme.note": "private words", "acme.userPrompt": "private", "acme.QUESTION": "private", "acme.q": "私的な質問private",
		"acme.name": "is my order private", "acme.tag": "a b c d e private", "acme.prompt.variables.name": "private",
		"llm.openai.messages": "[{'role': 'user', 'content': 'private'}]", "acme.turns": `[{"role":"user","content":"private"}]`,
		"acme.tally": `{"private words":1}`, "acme.blob": "data:image/png;base64,private", "gen_ai.prompt.variable.city": "private",
		"input.images.0.image.url": "https://shop.test/private.png", "traceloop.prompt.template_variables.id": "private",
		"acme.pieces": `["private"` + strings.Repeat(`,"a"`, 20) + `]`, "metadata": `{"thread_id":"t1","note":"private words"}`,
	} {
		attrs := evidence.Attrs{{Key: key, Value: value}}
		record := evidence.Record{Kind: evidence.Span, Events: []evidence.Event{{Name: "seen", Attrs: attrs}}}
		scrub.Record(&record)
		resource := scrub.Keep(nil).Attributes(evidence.Attrs{{Key: key, Value: value}})
		if kept := fmt.Sprint(scrubbed(t, key, value), record, resource); strings.Contains(kept, "private") {
			t.Errorf("%s: kept %s", key, kept)
		}
	}
}

func TestNamesAndBodiesHoldNoProse(t *testing.T) {
	for _, text := range []string{"Where is my private order", "private?", "Summarise the following private text for the board"} {
		span := evidence.Record{Kind: evidence.Span, Name: text, Message: text, Events: []evidence.Event{{Name: text}}}
		line := evidence.Record{Kind: evidence.Log, Name: text, Message: text}
		object := evidence.Record{Kind: evidence.Log, Message: `{"n":1,"said":"` + text + `"}`}
		for _, record := range []*evidence.Record{&span, &line, &object} {
			scrub.Record(record)
			name := record.Name
			if scrub.Record(record); strings.Contains(fmt.Sprint(record), "private") || record.Name != name {
				t.Errorf("kept %v, first named %q", record, name)
			}
		}
	}
	for _, text := range []string{"Received Proxy Server Request", "GET /orders/{id}", "invoke_agent IT Helpdesk", "Retrying request in 0.4 seconds"} {
		span := evidence.Record{Kind: evidence.Span, Name: text}
		if scrub.Record(&span); span.Name != text {
			t.Errorf("%q became %q", text, span.Name)
		}
	}
}

func TestAnErrorDoesNotRepeatTheAnswer(t *testing.T) {
	for message, want := range map[string]string{
		"OutputParserException('Invalid json output: private\nFor troubleshooting')": "OutputParserException('Invalid json output: …",
		"Invalid JSON [type=json_invalid, input_value='private', input_type=str]":    "Invalid JSON [type=json_invalid, input_value=…, input_type=str]",
		"Retrying ask in 1.0 seconds as it returned private.":                        "Retrying ask in 1.0 seconds as it returned …",
		"Retrying get in 1.0 seconds as it returned <Response [503]>.":               "Retrying get in 1.0 seconds as it returned <Response [503]>.",
	} {
		if got := scrubbed(t, "exception.message", message).Attrs.Get("exception.message"); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestKeepAsksForText(t *testing.T) {
	attrs := scrub.Keep{"acme.note", "plan.*", "gen_ai.input.messages"}.Attributes(evidence.Attrs{
		{Key: "acme.note", Value: "call me, password=hunter2"}, {Key: "acme.notes", Value: "two words"}, {Key: "plan.goal", Value: "ship it"},
		{Key: "plan.api_key", Value: "hunter2"}, {Key: "gen_ai.input.messages", Value: "hello there"},
	})
	const want = "[{acme.note call me, password=[masked]} {plan.goal ship it} {plan.api_key [masked]} {gen_ai.input.messages hello there}"
	if got := fmt.Sprint(attrs); !strings.HasPrefix(got, want) || attrs.Get(evidence.PromptHash) == "" {
		t.Errorf("kept %s", got)
	}
}

func TestCredentialsUnderTellingNamesAreMasked(t *testing.T) {
	for text, want := range map[string]string{
		`{"password": "a'b\"c", "n": 1}`:          `{"password": "[masked]", "n": 1}`,
		`{"password": 739184620573}`:              `{"password": "[masked]"}`,
		`{\"password\":7391,\"pwd\":\"a\\\"b\"}`:  `{\"password\":\"[masked]\",\"pwd\":\"[masked]\"}`,
		`{"githubToken":"abc","secret":null}`:     `{"githubToken":"[masked]","secret":null}`,
		`export GITHUB_TOKEN=abc DB_PASS=x PWD=/`: `export GITHUB_TOKEN=[masked] DB_PASS=[masked] PWD=/`,
		`curl -H 'Authorization: Token Zq81c9x'`:  `curl -H 'Authorization: Token [masked]'`,
		`curl -u anna:sesame https://shop.test`:   `curl -u anna:[masked] https://shop.test`,
		`aws_secret_access_key = abc/def`:         `aws_secret_access_key = [masked]`,
		`api_key = "open sesame"`:                 `api_key = "[masked]"`,
		"db:\n  password: sesame\n  port: 5":      "db:\n  password: [masked]\n  port: 5",
		`{"text":"db:\npassword: sesame\n"}`:      `{"text":"db:\npassword: [masked]\n"}`,
		`mysql --password sesame --token --help`:  `mysql --password [masked] --token --help`,
		`<password>open sesame</password> ok`:     `<password>[masked]</password> ok`,
		`Server=db;Uid=anna;Pwd=sesame;`:          `Server=db;Uid=anna;Pwd=[masked];`,
	} {
		if got := scrub.Text(text); got != want || scrub.Text(got) != got {
			t.Errorf("%s\n got %s\nwant %s", text, got, want)
		}
	}
}
