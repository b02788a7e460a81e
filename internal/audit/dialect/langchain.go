package dialect

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/run"
)

// langChain is LangChain and LangGraph, under whichever instrumentation.
var langChain = sender{
	scopes: []string{"langchain"},
	read:   readLangChain,
}

func readLangChain(record *evidence.Record, facts *Facts) {
	// LangChain.js switches the SDK's retries off and makes its own.
	inNode := facts.Role == Model && strings.HasPrefix(record.Origin.Scope, "@")
	if inNode || record.Name == "RunnableWithFallbacks" || record.Name == "RunnableRetry" {
		facts.Inside = Retrier{run.FrameworkLayer, run.LangChain}
	}
	if facts.Role != Other {
		return
	}
	// Every span below a node inherits its metadata; only the node's own is named after it.
	if node := langChainMetadata(record, "langgraph_node"); node != "" && strings.Contains(record.Name, node) {
		facts.Step = langChainMetadata(record, "langgraph_checkpoint_ns")
	}
}

func langChainMetadata(record *evidence.Record, name string) string {
	return cmp.Or(gjson.Get(record.Attrs.Get("metadata"), name).String(), record.Attrs.Get("traceloop.association.properties."+name))
}
