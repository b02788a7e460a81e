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

// What stands for a prompt beside PromptHash, and for a result. Ingest derives these from content, and a sender
// that keeps content to itself can state them. They are compared only within one sender, so any hash will do.
const (
	// PromptEarlier is the PromptHash of the messages before the model's last turn: the prompt that this one extends.
	PromptEarlier = "retrylens.prompt.earlier"
	// PromptOpening is how the pass began: a hash of the messages up to the user's last own, which is no tool
	// result. Digits in system messages are left out, since these often state the time.
	PromptOpening = "retrylens.prompt.opening"
	// PromptResumes is "true" when a turn of the model follows the user's last own message.
	PromptResumes = "retrylens.prompt.resumes"
	// PromptComplaint is the first of Complaints that the messages after the model's last turn hold, tool results aside.
	PromptComplaint = "retrylens.prompt.complaint"
	// ResultHash is a hash of a tool's result before it is cut, and without members such as a timestamp.
	ResultHash = "retrylens.result.hash"
	// CompletionShape is a hash of the names and types in an answer that is a JSON object.
	CompletionShape = "retrylens.completion.shape"
	// OutputTools names, with spaces between, the tools of a request that only carry its structured output.
	OutputTools = "retrylens.output_tools"
	// FinishReason is one that was found only inside a dropped completion.
	FinishReason = "retrylens.response.finish_reason"
)

// What is kept of a span that links to exactly one other trace, as a job's does to the one that queued it.
const (
	LinkedTrace = "retrylens.link.trace"
	// LinkedMessage is the link's own messaging.message.id.
	LinkedMessage = "retrylens.link.message"
)

// Complaints are the phrases, in lower case, with which libraries and applications refuse an answer.
var Complaints = []string{
	"automated feedback, not a message from the user", "fix the errors and try again",
	"correct your json only response", "recall the function correctly",
	"please fix your mistakes", "validation error", "failed validation", "not valid json", "invalid json",
	"jsondecodeerror", "could not parse", "could not be parsed", "failed to parse", "did not satisfy the constraints",
}

// CacheWrite1hTokens is the part of the cache writes that is kept for an hour, for which gen_ai has no name.
const CacheWrite1hTokens = "retrylens.usage.cache_write_1h.input_tokens" //nolint:gosec // A name, not a credential.

// DroppedAttributes is how many attributes a span lost to the limit of its SDK, for which OTLP has a field.
const DroppedAttributes = "retrylens.dropped_attributes"

// ImportedFrom names the tool from whose file a record was read, if that was not OTLP.
const ImportedFrom = "retrylens.imported_from"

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
	// ReplyHash is as ResultHash.
	ReplyHash string `json:"reply_hash,omitempty"`
	IsError   bool   `json:"is_error,omitempty"`
}
