// Package scrub reduces a record to what retrylens keeps: prompts and completions become
// fingerprints, secrets are masked and long values are cut.
package scrub

import (
	"math/bits"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/retrylens/retrylens/internal/audit/dialect"
	"github.com/retrylens/retrylens/internal/evidence"
)

// Record scrubs record in place. Scrubbing it again, as when exported evidence is imported,
// changes no fingerprint.
func Record(record *evidence.Record) { Rest(record, 0) }

// Harmless reports whether scrubbing leaves an attribute as it is, in any span.
func Harmless(attr evidence.Attr) bool {
	holds, _ := useOf(attr.Key)
	return holds == plain && plainValue(attr) == attr.Value
}

// Rest is Record for a span of which some attributes are known to be Harmless. Bit n of harmless stands for attribute n.
func Rest(record *evidence.Record, harmless uint64) {
	if record.Kind == evidence.Log {
		if record.Trace.IsZero() {
			record.Trace = homeTrace(record)
		}
		if event := dialect.EventName(record); messageRoles[event] != "" {
			record.Attrs, record.Message = digestMessage(event, record.Message, record.Attrs), ""
		}
		if isRequestDump(record.Message) {
			record.Message = ""
		}
		if dialect.IsClaudeCodeBody(record) {
			record.Attrs.Set("body", "")
		}
	}
	record.Name = Text(record.Name)
	record.Message = Text(record.Message)
	record.Attrs = attributes(record.Attrs, harmless)
	record.Origin.Resource = resource(record.Origin.Resource)
	for i := range record.Events {
		event := &record.Events[i]
		if messageRoles[event.Name] != "" {
			event.Attrs = digestMessage(event.Name, "", event.Attrs)
		}
		event.Name = Text(event.Name)
		event.Attrs = attributes(event.Attrs, 0)
	}
}

// isRequestDump recognises the debug line in which the OpenAI and Anthropic SDKs log a whole prompt.
func isRequestDump(line string) bool { return strings.HasPrefix(line, "Request options: {") }

// resource copies the attributes only if one must change, because records share them.
func resource(attrs evidence.Attrs) evidence.Attrs {
	shared := true
	for i, attr := range attrs {
		value := plainValue(attr)
		if attr.Key == "process.command_args" || attr.Key == "process.command_line" {
			value = evidence.Masked // A command line can hold any credential under any flag.
		}
		if value != attr.Value {
			if shared {
				attrs, shared = slices.Clone(attrs), false
			}
			attrs[i].Value = value
		}
	}
	return attrs
}

func plainValue(attr evidence.Attr) string {
	switch {
	case attr.Key == evidence.ToolRequests, attr.Key == evidence.ToolReplies:
		return mask(cut(attr.Value, 3*TextLimit*maxMentions))
	case isIdempotencyKey(attr.Key):
		return hashKey(attr.Value)
	case namesSecret(attr.Key):
		return evidence.Masked
	}
	return Text(attr.Value)
}

// A pass scrubs one set of attributes.
type pass struct {
	prompt, completion digest
	derived            evidence.Attrs
}

func attributes(attrs evidence.Attrs, harmless uint64) evidence.Attrs {
	if bits.OnesCount64(harmless) == len(attrs) {
		return attrs
	}
	var p pass
	isTool := dialect.HasToolPayload(attrs)
	kept := attrs[:0]
	for i, attr := range attrs {
		if harmless>>i&1 == 1 {
			kept = append(kept, attr)
		} else if value, keeps := p.scrub(attr, isTool); keeps {
			kept = append(kept, evidence.Attr{Key: attr.Key, Value: value})
		}
	}
	// Without this the dropped prompts would stay in memory behind the slice's end.
	clear(attrs[len(kept):])

	promptHash, history := p.prompt.finish()
	completionHash, answer := p.completion.finish()
	keep(&kept, evidence.PromptHash, promptHash)
	keep(&kept, evidence.CompletionHash, completionHash)
	keep(&kept, evidence.ToolReplies, history.answers())
	keep(&kept, evidence.ToolRequests, answer.requests())
	keep(&kept, evidence.ResponseID, responseID(p.completion.raw))
	for _, attr := range p.derived {
		keep(&kept, attr.Key, attr.Value)
	}
	return kept
}

func (p *pass) scrub(attr evidence.Attr, isTool bool) (value string, keeps bool) {
	switch holds, indexed := useOf(attr.Key); {
	case holds == plain:
		return plainValue(attr), true
	case holds == arguments, holds == input && isTool:
		return p.arguments(attr.Value), true
	case holds == result, holds == output && isTool:
		return p.result(attr.Value), true
	case holds == parameters:
		return Text(parse(attr.Value).Get("{model,stream,max_retries,service_tier}").Raw), true
	case holds == input:
		p.prompt.raw = attr.Value
	case holds == output:
		p.completion.raw = attr.Value
	case holds == prompt && indexed != "":
		p.prompt.addIndexed(indexed, attr.Value)
	case holds == completion && indexed != "":
		p.completion.addIndexed(indexed, attr.Value)
	case holds == prompt, holds == instructions:
		p.prompt.addWhole(attr.Value)
	case holds == completion:
		p.completion.addWhole(attr.Value)
	}
	return "", false
}

// redacted lists what libraries send when they are told to hide content.
var redacted = []string{"", "__REDACTED__", "[REDACTED]", "<REDACTED>", "<not specified>", "N/A"}

func (p *pass) arguments(text string) string {
	if slices.Contains(redacted, text) {
		return ""
	}
	value := unquote(parse(text))
	if value.IsObject() {
		value = unwrapArguments(value)
	}
	hash, key := hashArguments(value)
	p.derived = append(p.derived,
		evidence.Attr{Key: evidence.ArgumentsHash, Value: hash},
		evidence.Attr{Key: evidence.IdempotencyKey, Value: hashKey(key)})
	return payload(value)
}

// unwrapArguments takes a tool's own arguments out of OpenLLMetry's and LlamaIndex's envelopes.
func unwrapArguments(value gjson.Result) gjson.Result {
	switch {
	case value.Get("tool_name").Exists() && value.Get("arguments").Exists():
		return value.Get("arguments")
	case value.Get("input_str").Exists():
		return firstOf(value, "inputs", "input_str")
	case value.Get("kwargs").IsObject() && (value.Get("args.#").Raw == "0" || len(value.Map()) == 1):
		return value.Get("kwargs")
	}
	return value
}

func (p *pass) result(text string) string {
	if slices.Contains(redacted, text) {
		return ""
	}
	value, isError := unwrapResult(parse(text))
	if isError {
		p.derived = append(p.derived, evidence.Attr{Key: evidence.ResultIsError, Value: "true"})
	}
	return payload(value)
}
