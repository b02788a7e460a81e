package e2e

import (
	"bytes"
	"encoding/csv"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/textproto"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/retrylens/retrylens/internal/app/apptest"
	"github.com/retrylens/retrylens/internal/audit/audittest"
	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/otlp"
)

// inbox receives alerts, and keeps them under the type of their channel.
type inbox struct {
	mu       sync.Mutex
	messages map[string][]string
	web      string
	mail     net.Listener
}

func openInbox(t *testing.T) *inbox {
	in := &inbox{messages: map[string][]string{}}
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		in.add(strings.Split(r.URL.Path, "/")[1], string(body))
	}))
	t.Cleanup(server.Close)
	in.web = server.URL
	var err error
	if in.mail, err = net.Listen("tcp", "127.0.0.1:0"); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { in.mail.Close() })
	go func() {
		for conn, err := in.mail.Accept(); err == nil; conn, err = in.mail.Accept() {
			go in.takeMail(textproto.NewConn(conn))
		}
	}()
	return in
}

func (in *inbox) takeMail(conn *textproto.Conn) {
	defer conn.Close()
	for reply := "220 ready"; conn.PrintfLine("%s", reply) == nil; {
		line, err := conn.ReadLine()
		switch reply = "250 ok"; {
		case err != nil:
			return
		case line == "QUIT":
			reply = "221 bye"
		case line == "DATA" && conn.PrintfLine("354 go on") == nil:
			message, _ := conn.ReadDotBytes()
			in.add("email", string(message))
		}
	}
}

func (in *inbox) add(channel, message string) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.messages[channel] = append(in.messages[channel], message)
}

func (in *inbox) of(channel string) []string {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.messages[channel]
}

// channelSecret stands in the channels' URLs and secrets.
const channelSecret = "channel73be09d1c4a8f625"

func (in *inbox) channels() []object {
	return []object{
		{"type": "webhook", "url": in.web + "/webhook/" + channelSecret},
		{"type": "slack", "url": in.web + "/slack/" + channelSecret},
		{"type": "alertmanager", "url": in.web + "/alertmanager", "secret": channelSecret},
		{"type": "email", "url": "smtp://" + in.mail.Addr().String(), "from": "lens@example.test", "to": "team@example.test"},
	}
}

// troubledTrace just ended. It has retries, an unknown write and a breaker's trip, and name in every free field.
// detail goes into errors, arguments and results.
func troubledTrace(name, detail string) []evidence.Record {
	root := audittest.Root(9000).With("retrylens.task.id", name, "user.id", name, "retrylens.run.outcome", "handed_off", "retrylens.run.handoff", detail)
	root.Name = name
	turn := root.Turn(0, 900).With("gen_ai.response.id", name)
	turn.Chat(429, 0, 100).With("http.response.header.retry-after", "5").Fails(detail)
	turn.Chat(200, 200, 900)
	root.Turn(900, 1000).With("gen_ai.request.model", name, "gen_ai.provider.name", name)
	for start := 1000; start < 7000; start += 2000 {
		write := root.Tool(name, toJSON(object{name: detail}), start, start+1500).Fails("timed out: "+detail).
			With("retrylens.tool.effect", "write", "retrylens.tool.reference", name, "retrylens.layer", "app", "retrylens.layer.library", name, "error.type", name, name, detail)
		write.HTTP("POST", "https://shop.test/"+name, 0, start, start+1500)
		write.Log(name, detail, start+1500)
	}
	root.Tool("look-up", toJSON(object{"q": detail}), 7000, 8000).Returns(detail)
	root.Tool(name+"?", toJSON(object{}), 8000, 8001).Fails("circuit breaker is open: " + detail)
	root.Model(8001, 8002).Fails("retrylens_blocked: " + detail + " The request was not sent.")
	root.Events = []evidence.Event{{Name: name, Time: root.End}, {Name: "retrylens.breaker.opened", Time: root.End, Attrs: evidence.Attrs{{Key: "retrylens.breaker.name", Value: name}}}}
	records, shift := root.Records(), time.Now().UnixNano()-root.End
	for i := range records {
		r := &records[i]
		r.Start, r.End = r.Start+shift, r.End+shift
		r.Origin = evidence.Origin{Service: name, Instance: name, Language: name, Scope: name, ScopeVersion: name, Resource: evidence.Attrs{
			{Key: name, Value: detail}, {Key: "service.version", Value: name}, {Key: "retrylens.label.tenant", Value: name},
		}}
		for e := range r.Events {
			r.Events[e].Time += shift
		}
	}
	return records
}

func sendOTLP(t *testing.T, server *apptest.Server, records []evidence.Record) {
	t.Helper()
	var lines bytes.Buffer
	if err := otlp.Encode(&lines, records); err != nil {
		t.Fatal(err)
	}
	exporter := visit(t, server.OTLP, "Authorization", "Bearer "+ingestToken, "Content-Type", "application/json")
	for line := range strings.Lines(lines.String()) {
		path := "/v1/traces"
		if gjson.Get(line, "resourceLogs").Exists() {
			path = "/v1/logs"
		}
		exporter.must(200, "POST", path, line)
	}
	server.WaitAudited()
}

// fill gives a server some of everything that it keeps, through api, and waits for its alerts.
func fill(server *apptest.Server, api *visitor, name, detail string) *inbox {
	t, in := api.t, openInbox(api.t)
	t.Helper()
	api.must(201, "POST", "/api/v1/budgets", toJSON(object{"name": name, "service": name, "target": name, "metric": "retries", "limit": 1, "per": "run", "notify": in.channels()}))
	for _, event := range []string{"unknown_write", "breaker_trip"} {
		api.must(201, "POST", "/api/v1/watches", toJSON(object{"name": name, "event": event, "notify": in.channels()}))
	}
	sendOTLP(t, server, troubledTrace(name, detail))
	eventuallyEqual(t, [4]int{3, 3, 1, 3}, func() [4]int {
		// Alertmanager is told again while an alert lasts.
		return [4]int{len(in.of("webhook")), len(in.of("slack")), min(1, len(in.of("alertmanager"))), len(in.of("email"))}
	})
	api.must(201, "POST", "/api/v1/silences", toJSON(object{"service": name, "reason": name, "for": "1h"}))
	api.must(201, "POST", "/api/v1/stops", toJSON(object{"task": name, "reason": name}))
	id := gjson.Get(api.must(200, "GET", "/api/v1/cases", "").text, "cases.0.id").String()
	api.must(200, "POST", "/api/v1/cases/"+id+"/decisions", toJSON(object{"state": "open", "note": name}))
	api.must(200, "POST", "/api/v1/mutes", toJSON(object{"rule": "no-backoff", "service": name, "target": name, "reason": name}))
	api.must(201, "POST", "/api/v1/fixes", toJSON(object{"rule": "unknown-write", "service": name, "target": name, "note": name}))
	api.must(200, "PUT", "/api/v1/tools/"+url.PathEscape(name),
		toJSON(object{"effect": "write", "read_back": name + "1", "compensation": name + "2", "reference": name, "rejections": []string{name + "3"}}))

	now := time.Now().UTC()
	var sheet strings.Builder
	_ = csv.NewWriter(&sheet).WriteAll([][]string{
		{"date", "provider", "model", "item", "key", "project", "workspace", "cost_usd"},
		{now.Format(time.DateOnly), "openai", "gpt-4.1", "", name, name, name, "3"},
		{now.AddDate(0, 0, -1).Format(time.DateOnly), "openai", name, "", name, name, name, "2"},
		{now.AddDate(0, 0, -3).Format(time.DateOnly), name, "", name, name, name, name, "1"},
	})
	api.must(201, "POST", "/api/v1/bills/imports?"+url.Values{"name": {name}, "account": {name}}.Encode(), sheet.String(), "Content-Type", "text/csv")
	server.WaitAudited()
	return in
}
