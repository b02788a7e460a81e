package tap

import (
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"io"
	"math/rand/v2"
	"net/http"
	"strconv"

	"github.com/retrylens/retrylens/internal/audit/wire"
	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/run"
)

// An outcome is how a request ended for the client. It has no errorType if it succeeded.
type outcome struct {
	errorType, message string
	hungUp             bool
}

func (x *exchange) outcome(answer *wire.Seen) outcome {
	isModel := x.model() != nil
	// SDKs close a stream at its last event, and many clients need no more of a tool than its status.
	satisfied := x.passed && (!isModel || x.status >= http.StatusBadRequest || answer.Error != "" ||
		answer.Finished && (answer.Stream || !x.missed))
	switch {
	case x.left && !satisfied:
		return outcome{"cancelled", "request cancelled: the client hung up", true}
	case x.status >= http.StatusBadRequest:
		return outcome{errorType: strconv.Itoa(x.status), message: answer.Error}
	case isModel && answer.Error != "":
		return outcome{errorType: "provider_error", message: answer.Error}
	case x.status == 0 && errors.Is(x.err, io.EOF):
		return outcome{errorType: "connection_error", message: errReplay.Error()}
	case x.err != nil && (x.fault.Name != "" || !answer.Stream || !answer.Finished):
		return outcome{errorType: "connection_error", message: x.err.Error()}
	case isModel && answer.BrokeOff():
		return outcome{errorType: "connection_error", message: "unexpected EOF: the stream ended before its last event"}
	}
	return outcome{}
}

// describe makes the request's record.
func (x *exchange) describe(seen *wire.Seen, answer *wire.Answer, result outcome) evidence.Record {
	record := evidence.Record{
		Kind: evidence.Tap, Trace: x.trace(), Name: x.request.Method + " " + x.target.EscapedPath(), SpanKind: evidence.Client,
		Start: x.start.UnixNano(), End: x.start.UnixNano() + int64(x.end.Sub(x.start)),
		Origin: evidence.Origin{Service: cmp.Or(x.claim.service(), x.upstream.service), Scope: "retrylens.tap"},
	}
	binary.BigEndian.PutUint64(record.ID[:], rand.Uint64()|1)
	attrs := make(attributes, 0, 24)
	if x.parent.IsValid() {
		record.Parent = evidence.SpanID(x.parent.SpanID())
		attrs.flag(evidence.TapUnsampled, !x.parent.IsSampled())
	}
	attrs.text(evidence.TapState, evidence.TapPending)
	attrs.text(evidence.TapUpstream, x.upstream.Name)
	attrs.text(evidence.TapFingerprint, hex.EncodeToString(x.fingerprint[:]))
	attrs.text(evidence.TapChain, x.chain.id.String())
	attrs.flag(evidence.TapAmbiguous, x.chain.headless || x.proxy.chains.crowded(x.fingerprint))
	attrs.flag(evidence.TapHungUp, result.hungUp)
	attrs.text(evidence.Drill, x.upstream.Drill)
	attrs = append(attrs, x.claim...)
	attrs.text(evidence.TapFault, x.fault.Name)
	attrs.text("http.request.method", x.request.Method)
	attrs.text("url.full", withoutQueryValues(x.target))
	attrs.count("http.response.status_code", int64(x.status))
	attrs.headers(requestHeaders, x.request.Header)
	attrs.headers(responseHeaders, x.header)
	if result.errorType != "" {
		record.Status, record.Message = evidence.Error, withoutCredentials(result.message, x.request)
		attrs.text("error.type", result.errorType)
	}
	if model := x.model(); model != nil {
		x.describeModel(&attrs, model, seen, answer)
	} else if x.api != nil && x.api.Fetch {
		attrs.text(evidence.Answer, seen.Kept())
	}
	record.Attrs = evidence.Attrs(attrs)
	return record
}

func (x *exchange) describeModel(attrs *attributes, model *modelRequest, seen *wire.Seen, answer *wire.Answer) {
	attrs.text("gen_ai.operation.name", x.api.Operation)
	attrs.text("gen_ai.provider.name", x.upstream.provider)
	attrs.text("gen_ai.request.model", cmp.Or(model.Model, answer.Model, x.upstream.Name))
	attrs.flag("gen_ai.request.stream", model.Stream)
	attrs.text(evidence.Answer, seen.Kept())
	*attrs = append(*attrs, model.prompt...)
	// The audit reads the rest from evidence.Answer. They are for other readers of exported evidence.
	attrs.text("gen_ai.response.id", answer.ID)
	attrs.text("gen_ai.response.model", answer.Model)
	if answer.Usage != nil {
		attrs.usage(answer.Usage)
		attrs.flag(evidence.TapPartialUsage, !seen.Finished)
	}
}

// attributes leaves out what is empty, false or zero.
type attributes evidence.Attrs

func (a *attributes) text(key, value string) {
	if value != "" {
		*a = append(*a, evidence.Attr{Key: key, Value: value})
	}
}

func (a *attributes) flag(key string, set bool) {
	if set {
		a.text(key, "true")
	}
}

func (a *attributes) count(key string, value int64) {
	if value != 0 {
		a.text(key, strconv.FormatInt(value, 10))
	}
}

func (a *attributes) headers(kept []keptHeader, header http.Header) {
	for _, allowed := range kept {
		if values := header[allowed.name]; len(values) > 0 {
			a.text(allowed.attribute, values[0])
		}
	}
}

func (a *attributes) usage(usage *run.Usage) {
	a.count("gen_ai.usage.input_tokens", usage.Input)
	a.count("gen_ai.usage.output_tokens", usage.Output)
	// A zero is written here: it says that nothing was cached, where telemetry often cannot say.
	a.text("gen_ai.usage.cache_read.input_tokens", strconv.FormatInt(usage.CacheRead, 10))
	a.count("gen_ai.usage.cache_creation.input_tokens", usage.CacheWrite)
	a.count(evidence.CacheWrite1hTokens, usage.CacheWrite1h)
	a.count("gen_ai.usage.reasoning.output_tokens", usage.Reasoning)
	a.text("openai.response.service_tier", usage.Tier)
}
