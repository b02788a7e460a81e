package evidence

// What the hooks of `retrylens run` add to the usual conventions. sdk/README.md is their contract.
const (
	// Hook is one of the kinds of span below.
	Hook = "retrylens.hook"
	// HookOpen is "true" on a copy of a span that had not ended. It never gets past the relay.
	HookOpen = "retrylens.open"
	// HookUnsent is "true" on a model request for as long as the relay decides about it. It never gets past the relay.
	HookUnsent = "retrylens.unsent"
	// HookFrames is the stack at a span's start, as a JSON list.
	HookFrames = "retrylens.frames"
	// HookRequestHash is a fingerprint of a request's method, URL and body.
	HookRequestHash = "retrylens.request.hash"
	// HookToolCalls and HookToolResults become ToolRequests and ToolReplies at ingest.
	HookToolCalls   = "retrylens.tool_calls"
	HookToolResults = "retrylens.tool_results"

	// HookDropped is a resource's count of the records that its process lost since its last batch.
	HookDropped = "retrylens.dropped"
	// HookBlind is a resource's list of the libraries for which a hook stepped aside.
	HookBlind = "retrylens.blind"
)

// The kinds of a hook's span.
const (
	HookRun     = "run"
	HookTool    = "tool"
	HookRequest = "request"
)
