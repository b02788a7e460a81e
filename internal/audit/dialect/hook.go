package dialect

import (
	"cmp"
	"net/http"
	"net/url"
	"strings"

	"github.com/retrylens/retrylens/internal/audit/wire"
	"github.com/retrylens/retrylens/internal/evidence"
)

// cancelled is the error type of a span that was given up.
const cancelled = "cancelled"

// hooks are those of `retrylens run` and of the packages. sdk/README.md says what they send.
var hooks = sender{
	marks: []string{evidence.Hook},
	names: names{Bulk: {evidence.HookToolCalls, evidence.HookToolResults}},
	role: func(record *evidence.Record) (Role, bool) {
		// A model request that was redirected ran no model. The next one is the attempt.
		status := number(record.Attrs.Get("http.response.status_code"))
		return Other, status >= http.StatusMultipleChoices && status < http.StatusBadRequest
	},
	read: func(record *evidence.Record, facts *Facts) {
		facts.Hook = record.Attrs.Get(evidence.Hook)
		facts.HTTP.Complete, facts.HTTP.HeadersCaptured = !MayMissRequests(record), true
		facts.HTTP.Body = record.Attrs.Get(evidence.HookRequestHash)
		if facts.Role == Model {
			readHookedModel(record, facts)
		}
		if facts.Error.Type == cancelled {
			facts.Error.Type = "request cancelled" // The bare word could be about an order.
		}
	},
}

// MayMissRequests reports whether a record's process had dropped records, or could not watch a library.
func MayMissRequests(record *evidence.Record) bool {
	return record.Origin.Resource.First(evidence.HookBlind, evidence.HookDropped) != ""
}

func readHookedModel(record *evidence.Record, facts *Facts) {
	kept := record.Attrs.Get(evidence.Answer)
	answer := wire.Read(kept)
	if address, err := url.Parse(facts.HTTP.URL); err == nil {
		facts.Target.Provider = cmp.Or(wire.Provider(address.Hostname()), providerByPath(address.Path))
		facts.Target.Name = strings.TrimPrefix(cmp.Or(facts.Target.Name, wire.ModelInPath(address.EscapedPath()), answer.Model), "models/")
	}
	facts.Inside = Retrier{}
	switch {
	case answer.Stop != "" && facts.Error.Type == cancelled:
		// SDKs close a stream at its last event.
		facts.Error = Error{}
	case answer.Stop == "" && !answer.Background && !facts.Error.Failed && isStreamed(kept, &answer):
		facts.Error = Error{Failed: true, Message: "the stream ended before its last event"}
	}
}

// isStreamed recognises what is kept of a stream that has begun: an id with no usage yet, or an opening event's envelope.
func isStreamed(kept string, answer *wire.Answer) bool {
	return answer.ID != "" && (answer.Usage == nil || evidence.HoldsAny(kept, []string{`"message.id"`, `"response.id"`}))
}

// providerByPath names the provider whose API a gateway or a local server speaks, as that provider's instrumentation would.
func providerByPath(path string) string {
	switch {
	case strings.Contains(path, "/model/"):
		return "aws.bedrock"
	case strings.Contains(path, "/publishers/"):
		return "gcp.vertex_ai"
	case strings.Contains(path, "/models/"), strings.HasSuffix(path, "/interactions"):
		return "gcp.gemini"
	case strings.Contains(path, "/openai/deployments/"):
		return "azure.ai.openai"
	case strings.HasSuffix(path, "/messages"):
		return "anthropic"
	}
	return "openai"
}
