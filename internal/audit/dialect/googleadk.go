package dialect

import "github.com/retrylens/retrylens/internal/evidence"

var googleADK = sender{
	entries: []entry{{
		name: "Google ADK", ran: true,
		shows:  "Model and tool calls.",
		tokens: "Complete.",
	}},
	scopes: []string{"gcp.vertex.agent"},
	marks:  []string{"gcp.vertex.agent.invocation_id", "gcp.vertex.agent.tool_call_args"},
	names: names{
		Prompt:     {"gcp.vertex.agent.llm_request"},
		Completion: {"gcp.vertex.agent.llm_response"},
		Arguments:  {"gcp.vertex.agent.tool_call_args"},
		Result:     {"gcp.vertex.agent.tool_response"},
		Bulk:       {"gcp.vertex.agent.data"},
	},
	role: func(record *evidence.Record) (Role, bool) {
		// It adds one span for all parallel calls, which is no call itself.
		return Other, record.Attrs.Get("gen_ai.tool.name") == "(merged tools)"
	},
	read: func(record *evidence.Record, facts *Facts) {
		if facts.Role == Model {
			facts.Inside = facts.providerSDK()
			facts.HoldsOtherWork = record.Attrs.Get("gcp.vertex.agent.invocation_id") != ""
		}
	},
}
