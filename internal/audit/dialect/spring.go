package dialect

import (
	"cmp"
	"strings"

	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/run"
)

// spring is Spring AI and Spring's HTTP clients, whose spans Micrometer makes.
var spring = sender{
	entries: []entry{{
		name:   "Spring AI",
		shows:  "Model and tool calls, and the requests of Spring's HTTP clients.",
		tokens: "Version 1 adds the turns before to each turn, which is undone. The cache is not counted.",
	}},
	scopes: []string{"org.springframework", "io.micrometer"},
	marks:  []string{"spring.ai.kind"},
	names: names{
		Arguments:  {"spring.ai.tool.call.arguments"},
		Result:     {"spring.ai.tool.call.result"},
		toolName:   {"spring.ai.tool.definition.name"},
		toolCallID: {"spring.ai.tool.call.id"},
	},
	role: func(record *evidence.Record) (Role, bool) {
		attrs := record.Attrs
		switch kind := attrs.Get("spring.ai.kind"); {
		case kind == "tool_call":
			return Tool, true
		case kind == "" && record.SpanKind == evidence.Client && attrs.Get("method") != "" && attrs.Get("http.url") != "":
			return Request, true
		default:
			return Other, kind != ""
		}
	},
	read: func(record *evidence.Record, facts *Facts) {
		attrs := record.Attrs
		switch facts.Role {
		case Model:
			facts.Inside = Retrier{run.FrameworkLayer, run.SpringAI}
			// The scope has Spring Boot's version. Spring AI 1 runs on Boot 3.
			facts.Turn.RunningSum = !strings.HasPrefix(record.Origin.ScopeVersion, "4.")
		case Request:
			http := &facts.HTTP
			http.Method, http.Status = cmp.Or(http.Method, attrs.Get("method")), cmp.Or(http.Status, httpStatus(attrs.Get("status")))
			if thrown := attrs.Get("exception"); thrown != "" && thrown != "none" && !facts.Error.Failed {
				facts.Error = Error{Failed: true, Type: thrown}
			}
		}
	},
}
