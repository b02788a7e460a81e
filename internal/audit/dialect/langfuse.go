package dialect

var langfuse = sender{
	names: names{Bulk: {"langfuse.observation.input", "langfuse.observation.output", "langfuse.trace.input", "langfuse.trace.output"}},
}
