package run

// Effect says whether a tool changes anything.
type Effect string

// The effects.
const (
	Read       Effect = "read"
	Write      Effect = "write"
	Undeclared Effect = "undeclared"
)

// TimeoutMeaning is what a tool's owner knows of a write that got no answer.
type TimeoutMeaning string

// What a timeout can mean. Empty is TimeoutUnknown.
const (
	TimeoutUnknown TimeoutMeaning = "unknown"
	// TimeoutNotApplied targets roll back when the caller leaves, so a timeout opens no case.
	TimeoutNotApplied TimeoutMeaning = "not_applied"
)

// Tool is what a tool's owner declares about it. The zero value declares nothing.
type Tool struct {
	Effect  Effect         `json:"effect,omitempty"`
	Timeout TimeoutMeaning `json:"timeout,omitempty"`
	// Deduplicates says that the target documents deduplication by idempotency key.
	Deduplicates bool `json:"deduplicates,omitempty"`
	// ReadBack is the tool that shows whether this one's write happened.
	ReadBack string `json:"read_back,omitempty"`
	// Compensation is the tool that undoes this one's write.
	Compensation string `json:"compensation,omitempty"`
	// Reference is the argument that holds the business reference; a dot steps into an object.
	Reference string `json:"reference,omitempty"`
	Optional  bool   `json:"optional,omitempty"`
	// Rejections are texts, in any letter case, that mark an error as a business rejection.
	Rejections []string `json:"rejections,omitempty"`
}

// ToolTable holds declarations by tool name.
type ToolTable map[string]Tool
