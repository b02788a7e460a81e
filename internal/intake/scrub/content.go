package scrub

import "strings"

// A use is what an attribute holds, and so what becomes of it.
type use uint8

const (
	plain use = iota
	prompt
	completion
	// instructions are part of the prompt's fingerprint and hold no tool calls.
	instructions
	// input and output are arguments and a result on a tool span, else a prompt and a completion.
	input
	output
	arguments
	result
	// bulk is content that the audit has no use for: documents, vectors and tool schemas.
	bulk
	parameters
)

var uses = map[string]use{
	"gen_ai.input.messages":         prompt,
	"gen_ai.prompt":                 prompt,
	"gen_ai.content.prompt":         prompt,
	"ai.prompt":                     prompt,
	"ai.prompt.messages":            prompt,
	"ai.value":                      prompt,
	"ai.values":                     prompt,
	"llm.prompts":                   prompt,
	"gcp.vertex.agent.llm_request":  prompt,
	"user_prompt":                   prompt,
	"prompt":                        prompt,
	"gen_ai.system_instructions":    instructions,
	"gen_ai.output.messages":        completion,
	"gen_ai.completion":             completion,
	"gen_ai.content.completion":     completion,
	"ai.response.text":              completion,
	"ai.response.object":            completion,
	"ai.response.reasoning":         completion,
	"ai.response.toolCalls":         completion,
	"ai.result.text":                completion,
	"ai.result.object":              completion,
	"gcp.vertex.agent.llm_response": completion,
	"final_result":                  completion,

	"input.value":             input,
	"traceloop.entity.input":  input,
	"output.value":            output,
	"traceloop.entity.output": output,

	"gen_ai.tool.call.arguments":      arguments,
	"ai.toolCall.args":                arguments,
	"ai.toolCall.input":               arguments,
	"gcp.vertex.agent.tool_call_args": arguments,
	"tool_arguments":                  arguments,
	"tool_input":                      arguments,
	"tool_parameters":                 arguments,
	"gen_ai.tool.call.result":         result,
	"ai.toolCall.result":              result,
	"ai.toolCall.output":              result,
	"gcp.vertex.agent.tool_response":  result,
	"tool_response":                   result,

	"llm.invocation_parameters": parameters,

	"gen_ai.tool.definitions":       bulk,
	"gen_ai.retrieval.documents":    bulk,
	"gen_ai.retrieval.query.text":   bulk,
	"gen_ai.task.input":             bulk,
	"gen_ai.task.output":            bulk,
	"ai.prompt.tools":               bulk,
	"ai.embedding":                  bulk,
	"ai.embeddings":                 bulk,
	"ai.documents":                  bulk,
	"pydantic_ai.all_messages":      bulk,
	"all_messages_events":           bulk,
	"events":                        bulk,
	"model_request_parameters":      bulk,
	"logfire.json_schema":           bulk,
	"request_data":                  bulk,
	"response_data":                 bulk,
	"gcp.vertex.agent.data":         bulk,
	"langfuse.observation.input":    bulk,
	"langfuse.observation.output":   bulk,
	"langfuse.trace.input":          bulk,
	"langfuse.trace.output":         bulk,
	"mlflow.spanInputs":             bulk,
	"mlflow.spanOutputs":            bulk,
	"prompt_text":                   bulk,
	"response":                      bulk,
	"response.model_output":         bulk,
	"new_context":                   bulk,
	"system_prompt_preview":         bulk,
	"crew_agents":                   bulk,
	"crew_tasks":                    bulk,
	"crew_inputs":                   bulk,
	"formatted_description":         bulk,
	"formatted_expected_output":     bulk,
	"tool.parameters":               bulk,
	"system_prompt":                 bulk,
	"llm.headers":                   bulk,
	"llm.function_call":             bulk,
	"reranker.query":                bulk,
	"http.request.body.content":     bulk,
	"http.response.body.content":    bulk,
	"llm.prompt_template.template":  bulk,
	"llm.prompt_template.variables": bulk,
}

// indexedUses are lists flattened into attributes: the prefix, an index, then a field.
var indexedUses = []struct {
	prefix string
	use    use
}{
	{"llm.input_messages.", prompt},
	{"llm.prompts.", prompt},
	{"gen_ai.prompt.", prompt},
	{"llm.output_messages.", completion},
	{"llm.completions.", completion},
	{"llm.choices.", completion},
	{"gen_ai.completion.", completion},
	{"embedding.embeddings.", bulk},
	{"llm.tools.", bulk},
	{"llm.request.functions.", bulk},
	{"retrieval.documents.", bulk},
	{"reranker.input_documents.", bulk},
	{"reranker.output_documents.", bulk},
}

// useOf says what an attribute holds. For a flattened list it also returns the key from its index on.
func useOf(key string) (_ use, indexed string) {
	if found, ok := uses[key]; ok {
		return found, ""
	}
	if strings.ContainsFunc(key, func(c rune) bool { return '0' <= c && c <= '9' }) {
		for _, list := range indexedUses {
			if rest, ok := strings.CutPrefix(key, list.prefix); ok {
				return list.use, rest
			}
		}
	}
	return plain, ""
}
