package wire

import (
	_ "embed"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// MaxKept is the most that is kept of one answer.
const MaxKept = 16 << 10

// keptPaths lists the fields of an answer that bear on its price, in gjson's syntax. None holds
// content. The hooks of `retrylens run` pick the same.
//
//go:embed kept_paths.txt
var keptPaths string

// pathsUnder finds the kept paths by their first field.
var pathsUnder = func() map[string][]string {
	under := map[string][]string{}
	for path := range strings.FieldsSeq(keptPaths) {
		field, _, _ := strings.Cut(path, ".")
		under[field] = append(under[field], path)
	}
	return under
}()

// envelopes are the fields in which a stream's events wrap the answer.
var envelopes = []string{"message", "response", "interaction"}

// bedrockHeaders begins the names of the headers in which InvokeModel gives its counts.
const bedrockHeaders = "x-amzn-bedrock-"

// kept maps a path to the last JSON value that stood there.
type kept map[string]string

// pick keeps what is wanted of one field of a document, or of the envelope that prefix names.
func (k kept) pick(prefix, field string, value gjson.Result) {
	for _, path := range pathsUnder[field] {
		found := value
		if len(path) > len(field) {
			found = value.Get(path[len(field)+1:])
		}
		if found.Type != gjson.Null && found.Raw != `""` && found.Raw != "[]" && len(found.Raw) < MaxKept && gjson.Valid(found.Raw) {
			// A copy, or the whole answer would stay in memory.
			k[prefix+path] = strings.Clone(found.Raw)
		}
	}
}

func (k kept) pickHeaders(header http.Header) {
	for name, values := range header {
		if len(name) > len(bedrockHeaders) && strings.EqualFold(name[:len(bedrockHeaders)], bedrockHeaders) {
			k[strings.ToLower(name)] = string(gjson.AppendJSONString(nil, values[0]))
		}
	}
}

// String writes the value of the attribute evidence.Answer.
func (k kept) String() string {
	if len(k) == 0 {
		return ""
	}
	text := make([]byte, 0, 512)
	for _, path := range slices.Sorted(maps.Keys(k)) {
		if len(text)+len(path)+len(k[path])+len(`,"":}`) <= MaxKept {
			text = append(append(gjson.AppendJSONString(append(text, ','), path), ':'), k[path]...)
		}
	}
	return "{" + strings.TrimPrefix(string(text), ",") + "}"
}

func parseKept(text string) kept {
	k := kept{}
	gjson.Parse(text).ForEach(func(path, value gjson.Result) bool {
		k[path.Str] = value.Raw
		return true
	})
	return k
}

// get returns the first of the paths that was kept, in a document or in its envelope.
func (k kept) get(paths ...string) gjson.Result {
	for _, path := range paths {
		if raw, found := k[path]; found {
			return gjson.Parse(raw)
		}
		for _, envelope := range envelopes {
			if raw, found := k[envelope+"."+path]; found {
				return gjson.Parse(raw)
			}
		}
	}
	return gjson.Result{}
}
