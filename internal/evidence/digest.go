package evidence

// Attributes that ingest writes in place of what it drops, masks or cuts.
const (
	PromptHash     = "retrylens.prompt.hash"
	CompletionHash = "retrylens.completion.hash"
	ArgumentsHash  = "retrylens.arguments.hash"
	// ResponseID is an id that was found only inside a dropped completion.
	ResponseID = "retrylens.response.id"
	// ToolRequests holds, as a JSON list of Mention, the tool calls in a dropped completion.
	ToolRequests = "retrylens.tool_requests"
	// ToolReplies holds, as a JSON list of Mention, the newest tool replies in a dropped prompt.
	ToolReplies = "retrylens.tool_replies"
	// ResultIsError is "true" when the envelope around a tool's result marked it as an error.
	ResultIsError = "retrylens.result.is_error"
	// IdempotencyKey is sent by agents and stored as a hash.
	IdempotencyKey = "retrylens.idempotency_key"
)

// CacheWrite1hTokens is the part of the cache writes that is kept for an hour, for which gen_ai has no name.
const CacheWrite1hTokens = "retrylens.usage.cache_write_1h.input_tokens" //nolint:gosec // A name, not a credential.

// Masked stands where a secret was.
const Masked = "[masked]"

// Mention is what a prompt or completion says of one tool call.
type Mention struct {
	ID            string `json:"id,omitempty"`
	Tool          string `json:"tool,omitempty"`
	Arguments     string `json:"arguments,omitempty"`
	ArgumentsHash string `json:"hash,omitempty"`
	// Malformed marks arguments that are not JSON.
	Malformed bool   `json:"malformed,omitempty"`
	Reply     string `json:"reply,omitempty"`
	IsError   bool   `json:"is_error,omitempty"`
}
