package scrub

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/retrylens/retrylens/internal/evidence"
)

// payload masks and cuts a tool's arguments or result. Long JSON becomes an outline that is
// still JSON, so that a business reference or a page count at its end survives.
func payload(value gjson.Result) string {
	if value.Type != gjson.JSON {
		return Text(value.String())
	}
	if len(value.Raw) <= TextLimit {
		return Text(value.Raw)
	}
	return Text(outline(value, 0))
}

// passing names the members of a result that differ from call to call although nothing else does, without underscores.
var passing = strings.Fields(`timestamp now readat fetchedat retrievedat checkedat generatedat requestid traceid
	took tookms elapsed elapsedms elapsedseconds durationms latency latencyms responsetime`)

func isPassing(name string) bool {
	return slices.Contains(passing, strings.ToLower(strings.ReplaceAll(name, "_", "")))
}

// resultHash returns a fingerprint of a result whose kept text cannot tell whether it is the same as another:
// one that is cut, or that says when and how fast it was made.
func resultHash(result gjson.Result) string {
	passes, lasts := false, false
	if result.IsObject() {
		result.ForEach(func(name, _ gjson.Result) bool {
			if isPassing(name.Str) {
				passes = true
			} else {
				lasts = true
			}
			return true
		})
	}
	switch {
	case passes && lasts:
		var sum uint64
		for name, value := range result.ForEach {
			if !isPassing(name.Str) {
				sum += memberHash(name.Str, value, 0)
			}
		}
		return fingerprint(sum)
	case len(result.String()) > TextLimit:
		return fingerprint(canonicalHash(result, 0))
	}
	return ""
}

func outline(value gjson.Result, depth int) string {
	const keptDepth, keptText = 3, 120
	switch {
	case len(value.Raw) <= keptText:
		return value.Raw
	case value.IsArray():
		return fmt.Sprintf(`"[%d items]"`, value.Get("#").Int())
	case value.IsObject() && depth < keptDepth:
		var members []string
		value.ForEach(func(key, item gjson.Result) bool {
			members = append(members, key.Raw+":"+outline(item, depth+1))
			return len(members) < TextLimit
		})
		return "{" + strings.Join(members, ",") + "}"
	case value.IsObject():
		return strconv.Quote("{" + ellipsis + "}")
	}
	return string(gjson.AppendJSONString(nil, cut(Text(value.String()), keptText)))
}

// envelopeWords has a part of each name that unwrapResult goes by. Most results hold none.
var envelopeWords = []string{`"type"`, `rror"`, `"lc"`, `"raw_input"`, `"tool_call_id"`, `"content"`, `"result"`}

// unwrapResult takes a tool's own result out of the envelope that a library put around it.
func unwrapResult(result gjson.Result) (inner gjson.Result, isError bool) {
	for range maxDepth {
		result = unquote(result)
		if result.IsArray() && (result.Get("0.type").Str == "text" || result.Get("#").Int() == 1 && result.Get("0.@keys").Raw == `["text"]`) {
			result = firstOf(result, "0.text", "0.content")
			continue
		}
		if !result.IsObject() || !evidence.HoldsAny(result.Raw, envelopeWords) {
			break
		}
		kind := result.Get("type").Str
		isError = isError || firstOf(result, "isError", "is_error").Bool()
		var next gjson.Result
		switch {
		case result.Get("output.lc").Exists(), result.Get("output.tool_call_id").Exists():
			next = result.Get("output")
		case result.Get("lc").Exists(), kind == "tool" && result.Get("data").IsObject():
			next = firstOf(result, "kwargs", "data")
		case result.Get("raw_input").Exists() && result.Get("blocks").IsArray():
			next = firstOf(result, "raw_output", "blocks.0.text")
		case result.Get("tool_call_id").Exists():
			isError = isError || result.Get("status").Str == "error"
			next = result.Get("content")
		case result.Get("content.0.type").Str == "text":
			next = result.Get("content")
		case result.Get("result").Exists() && len(result.Map()) <= 2 && (isError || len(result.Map()) == 1):
			next = result.Get("result")
		case kind == "text", kind == "json", strings.HasPrefix(kind, "error-"):
			isError = isError || strings.HasPrefix(kind, "error-")
			next = firstOf(result, "value", "text")
		}
		if !next.Exists() {
			break
		}
		result = next
	}
	return result, isError
}

func firstOf(value gjson.Result, paths ...string) gjson.Result {
	for _, path := range paths {
		if found := value.Get(path); found.Exists() && found.Type != gjson.Null {
			return found
		}
	}
	return gjson.Result{}
}
