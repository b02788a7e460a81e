package dialect

import (
	"strings"

	"github.com/retrylens/retrylens/internal/evidence"
)

// A Field is what an attribute holds, and so what ingest keeps of it.
type Field uint8

// The fields. Ingest keeps those from Text on as they are, masked and cut.
const (
	// Unknown is an attribute that no sender names.
	Unknown Field = iota
	Prompt
	Completion
	// Instructions are part of the prompt's fingerprint and hold no tool calls.
	Instructions
	// Input and Output are arguments and a result on a tool's record, else a prompt and a completion.
	Input
	Output
	Arguments
	Result
	// Bulk is content that the audit has no use for: documents, vectors and tool schemas.
	Bulk
	// Parameters are a request's options, beside which some libraries put its messages.
	Parameters
	// Figures is an object, in JSON or as Python prints it, whose numbers, flags and ids are kept.
	Figures
	// Text is kept although it may be prose, such as an error's message.
	Text

	providerName
	requestModel
	responseModel
	responseID
	finishReason
	serviceTier
	agentName
	toolName
	toolCallID
	inputTokens
	outputTokens
	totalTokens
	cacheReadTokens
	cacheWriteTokens
	cacheWrite1hTokens
	reasoningTokens
	inputAudioTokens
	cacheReadAudioTokens
	outputAudioTokens

	fieldCount
)

// names lists a sender's attributes by what they hold. A name that ends in a dot stands for all that begin with it.
type names map[Field][]string

// A meaning is a name's field, and its rank among that field's names: the lowest wins.
type meaning struct {
	field Field
	rank  int
}

var meanings = map[string]meaning{}

func init() {
	for _, s := range senders {
		for field, keys := range s.names {
			for _, key := range keys {
				meanings[key] = meaning{field, len(meanings) + 1}
			}
		}
	}
}

// FieldOf says what an attribute holds, whoever sent it. For a prompt or completion that is
// flattened into attributes it also returns the key from its index on.
func FieldOf(key string) (_ Field, indexed string) {
	if found, ok := meanings[key]; ok {
		return found.field, ""
	}
	for end := strings.LastIndexByte(key, '.'); end >= 0; end = strings.LastIndexByte(key[:end], '.') {
		switch field, rest := meanings[key[:end+1]].field, key[end+1:]; {
		case field == Unknown:
		case field != Prompt && field != Completion:
			return field, ""
		case rest != "" && '0' <= rest[0] && rest[0] <= '9':
			return field, rest
		}
	}
	return Unknown, ""
}

// values holds what a record says of each field.
type values [fieldCount]string

func valuesOf(attrs evidence.Attrs) (found values) {
	var ranks [fieldCount]int
	for _, attr := range attrs {
		if m := meanings[attr.Key]; m.field != Unknown && attr.Value != "" && (ranks[m.field] == 0 || m.rank < ranks[m.field]) {
			found[m.field], ranks[m.field] = attr.Value, m.rank
		}
	}
	return found
}

var pythonLiterals = strings.NewReplacer("'", `"`, ": None", ": null", ": True", ": true", ": False", ": false")

// AsJSON rewrites an object of numbers, flags and names that Python printed. It leaves JSON as it is.
func AsJSON(object string) string {
	if !strings.HasPrefix(object, "{'") {
		return object
	}
	return pythonLiterals.Replace(object)
}
