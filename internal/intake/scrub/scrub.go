// Package scrub reduces a record to what retrylens keeps: prompts and completions become
// fingerprints, free text is dropped unless a sender's dialect or the config asks for it,
// secrets are masked and long values are cut.
package scrub

import (
	"math/bits"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/retrylens/retrylens/internal/audit/dialect"
	"github.com/retrylens/retrylens/internal/audit/wire"
	"github.com/retrylens/retrylens/internal/evidence"
)

// Keep lists the attributes whose text is kept although no dialect asks for it. A name that ends
// in * stands for all that begin with the rest.
type Keep []string

func (k Keep) has(key string) bool {
	return slices.ContainsFunc(k, func(name string) bool {
		prefix, isPrefix := strings.CutSuffix(name, "*")
		return key == name || isPrefix && strings.HasPrefix(key, prefix)
	})
}

// Record scrubs record in place. Scrubbing it again, as when exported evidence is imported,
// changes no fingerprint.
func Record(record *evidence.Record) { Keep(nil).Record(record, 0) }

// Harmless reports whether scrubbing leaves an attribute as it is, in any span.
func Harmless(attr evidence.Attr) bool {
	field, _ := dialect.FieldOf(attr.Key)
	value, keeps := keptValue(field, attr)
	return keeps && value == attr.Value
}

// Record scrubs a record of which some attributes are known to be Harmless. Bit n of harmless stands for attribute n.
func (k Keep) Record(record *evidence.Record, harmless uint64) {
	isTool := false
	if bits.OnesCount64(harmless) < len(record.Attrs) || len(record.Events) > 0 {
		isTool = dialect.Prepare(record)
	}
	switch record.Kind {
	case evidence.Log:
		moveHome(record)
		if role := dialect.MessageRole(dialect.EventName(record)); role != "" {
			record.Attrs, record.Message = digestMessage(role, record.Message, record.Attrs), ""
		}
		record.Message = plainBody(record.Message)
	case evidence.Span:
		// OpenTelemetry allows a status message only for an error.
		if record.Status != evidence.Error && !isName(record.Message) && record.Attrs.Get("error.type") == "" {
			record.Message = ""
		}
	}
	record.Name, record.Message = plainName(record.Name), errorText(record.Message)
	record.Attrs = k.attributes(record.Attrs, isTool, harmless)
	for i := range record.Events {
		event := &record.Events[i]
		if role := dialect.MessageRole(event.Name); role != "" {
			event.Attrs = digestMessage(role, "", event.Attrs)
		}
		event.Name, event.Attrs = plainName(event.Name), k.Attributes(event.Attrs)
	}
}

// Attributes scrubs the attributes of a resource or an event, in place.
func (k Keep) Attributes(attrs evidence.Attrs) evidence.Attrs { return k.attributes(attrs, false, 0) }

// errorText masks and cuts an error's message, and takes out what it quotes of a model's answer.
func errorText(message string) string { return Text(dialect.WithoutAnswer(message)) }

// keptValue returns what is kept of an attribute that is no content.
func keptValue(field dialect.Field, attr evidence.Attr) (_ string, keeps bool) {
	switch {
	case field != dialect.Unknown && field < dialect.Parameters:
		return "", false
	case attr.Key == evidence.ToolRequests, attr.Key == evidence.ToolReplies:
		return mask(cut(attr.Value, 3*TextLimit*maxMentions)), true
	case attr.Key == evidence.HookFrames:
		return mask(cut(attr.Value, framesLimit)), true
	case attr.Key == evidence.Answer:
		return mask(cut(attr.Value, wire.MaxKept)), true
	case isIdempotencyKey(attr.Key):
		return hashKey(attr.Value), true
	case namesSecret(attr.Key):
		return evidence.Masked, true
	case field >= dialect.Text, dialect.IsTelling(attr.Value):
		return errorText(attr.Value), true
	case field == dialect.Parameters:
		return Text(parse(attr.Value).Get("{model,stream,max_retries,service_tier}").Raw), true
	case field == dialect.Figures:
		attr.Key = ""
	}
	value, keeps := plainPart(attr.Key, attr.Value)
	if !keeps {
		return "", false
	}
	return Text(value), true
}

// A pass scrubs one set of attributes.
type pass struct {
	prompt, completion digest
	derived            evidence.Attrs
}

func (k Keep) attributes(attrs evidence.Attrs, isTool bool, harmless uint64) evidence.Attrs {
	if bits.OnesCount64(harmless) == len(attrs) {
		return attrs
	}
	var p pass
	kept := attrs[:0]
	for i, attr := range attrs {
		if harmless>>i&1 == 1 {
			kept = append(kept, attr)
			continue
		}
		value, keeps := p.scrub(attr, isTool)
		if k.has(attr.Key) {
			value, keeps = keptValue(dialect.Text, attr)
		}
		if keeps {
			kept = append(kept, evidence.Attr{Key: attr.Key, Value: value})
		}
	}
	// Without this the dropped prompts would stay in memory behind the slice's end.
	clear(attrs[len(kept):])

	history, answer := p.prompt.finish(), p.completion.finish()
	p.prompt.describePrompt(&kept)
	keep(&kept, evidence.CompletionHash, p.completion.fingerprint())
	keep(&kept, evidence.CompletionShape, p.completion.shape())
	keep(&kept, evidence.ToolReplies, history.answers())
	keep(&kept, evidence.ToolRequests, answer.requests())
	for _, attr := range p.derived {
		keep(&kept, attr.Key, attr.Value)
	}
	return kept
}

func (p *pass) scrub(attr evidence.Attr, isTool bool) (value string, keeps bool) {
	switch field, indexed := dialect.FieldOf(attr.Key); {
	case field == dialect.Arguments, field == dialect.Input && isTool:
		return p.arguments(attr.Value), true
	case field == dialect.Result, field == dialect.Output && isTool:
		return p.result(attr.Value), true
	case attr.Key == evidence.HookToolCalls, attr.Key == evidence.HookToolResults:
		p.derived = append(p.derived, hookMentions(attr))
	case field == dialect.Input:
		p.prompt.raw = attr.Value
	case field == dialect.Output:
		p.completion.raw = attr.Value
	case field == dialect.Prompt && indexed != "":
		p.prompt.addIndexed(indexed, attr.Value)
	case field == dialect.Completion && indexed != "":
		p.completion.addIndexed(indexed, attr.Value)
	case field == dialect.Instructions:
		p.prompt.instructions = append(p.prompt.instructions, messageOf(system, parse(attr.Value)))
	case field == dialect.Prompt:
		p.prompt.addWhole(attr.Value)
	case field == dialect.Completion:
		p.completion.addWhole(attr.Value)
	default:
		return keptValue(field, attr)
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
	p.derived = append(p.derived, evidence.Attr{Key: evidence.ResultHash, Value: resultHash(value)})
	return payload(value)
}
