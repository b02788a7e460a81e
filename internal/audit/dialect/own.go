package dialect

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/run"
)

// Declaration is what a tool span says of its tool in retrylens.* attributes.
type Declaration struct {
	Effect      run.Effect
	Optional    bool
	Reference   string
	ReadsBack   string
	Compensates string
	// Flaw says how the result's stated completeness falls short.
	Flaw string
}

// readOwn reads the retrylens.* attributes, which overrule what other conventions imply.
func readOwn(record *evidence.Record, facts *Facts) {
	attrs := record.Attrs
	if facts.Role == Tool {
		facts.Tool.Declared.Effect = hintedEffect(attrs)
	}
	if !slices.ContainsFunc(attrs, isOwn) {
		return
	}
	switch layer := run.LayerName(strings.ToLower(attrs.Get("retrylens.layer"))); layer {
	case run.HTTPLayer, run.SDKLayer, run.GatewayLayer, run.FrameworkLayer, run.AppLayer, run.QueueLayer, run.ModelLayer:
		facts.TryOf = Retrier{layer, run.Library(attrs.Get("retrylens.layer.library"))}
		facts.ShowsTries = facts.ShowsTries || layer == run.HTTPLayer || layer == run.SDKLayer
	}
	if class := run.Class(strings.ToLower(attrs.Get("retrylens.failure.class"))); slices.Contains(run.Classes, class) {
		facts.Error.Failed, facts.Error.Class = true, class
	}
	facts.HTTP.RetryAfter = cmp.Or(seconds(attrs.Get("retrylens.retry_after")), facts.HTTP.RetryAfter)
	if facts.Role != Tool {
		return
	}
	declared := &facts.Tool.Declared
	if effect := run.Effect(strings.ToLower(attrs.Get("retrylens.tool.effect"))); effect == run.Read || effect == run.Write {
		declared.Effect = effect
	}
	declared.Optional = isTrue(attrs.Get("retrylens.tool.optional"))
	declared.Reference = attrs.Get("retrylens.tool.reference")
	declared.ReadsBack = attrs.Get("retrylens.tool.reads_back")
	declared.Compensates = attrs.Get("retrylens.tool.compensates")
	declared.Flaw = statedFlaw(record)
}

func isOwn(attr evidence.Attr) bool { return strings.HasPrefix(attr.Key, "retrylens.") }

func statedFlaw(record *evidence.Record) string {
	attrs := record.Attrs
	total, returned := number(attrs.Get("retrylens.result.total")), number(attrs.Get("retrylens.result.returned"))
	if returned >= 0 && returned < total && attrs.Get("retrylens.result.cursor") == "" {
		return partOf(returned, total)
	}
	maxAge := seconds(attrs.Get("retrylens.result.max_age"))
	if maxAge == 0 {
		return ""
	}
	readAt, err := time.Parse(time.RFC3339, attrs.Get("retrylens.result.read_at"))
	if age := evidence.Time(record.End).Sub(readAt); err == nil && age > maxAge {
		return "it was read " + age.Round(time.Second).String() + " earlier, and may be " + maxAge.String() + " old"
	}
	return ""
}

// Labels are what a record says of the run as a whole.
type Labels struct {
	// Task is retrylens.task.id; Conversation is the fallback for it.
	Task, Conversation string
	Outcome            run.Outcome
	Handoff            string
	Drill              string
	Sampled            bool
}

// ReadLabels reads a record's labels, from its attributes or its resource.
func ReadLabels(record *evidence.Record) Labels {
	labels := Labels{Sampled: isSampled(record.TraceState)}
	for _, attrs := range []evidence.Attrs{record.Origin.Resource, record.Attrs} {
		for _, attr := range attrs {
			labels.read(attr)
		}
	}
	return labels
}

func (l *Labels) read(attr evidence.Attr) {
	switch attr.Key {
	case TaskID, "baggage." + TaskID:
		l.Task = attr.Value
	case "gen_ai.conversation.id":
		l.Conversation = attr.Value
	case "session.id", "conversation.id", "thread_id", "ai.telemetry.metadata.sessionId", "ai.telemetry.metadata.threadId",
		"traceloop.association.properties.session_id", "traceloop.association.properties.thread_id", "langfuse.session.id",
		"langsmith.metadata.thread_id", "langsmith.metadata.session_id", "langfuse.observation.metadata.thread_id":
		// thread.id is left out: it is the operating system's thread.
		l.Conversation = cmp.Or(l.Conversation, attr.Value)
	case "metadata":
		l.Conversation = cmp.Or(l.Conversation, gjson.Get(attr.Value, "thread_id").String())
	case "retrylens.run.outcome":
		if outcome := run.Outcome(strings.ToLower(attr.Value)); outcome == run.Parked || outcome == run.HandedOff || outcome == run.Compensated {
			l.Outcome = outcome
		}
	case "retrylens.run.handoff":
		l.Handoff = attr.Value
	case evidence.Drill:
		l.Drill = attr.Value
	case "SampleRate", "sampleRate":
		l.Sampled = l.Sampled || number(attr.Value) > 1
	}
}

// isSampled reads OpenTelemetry's rejection threshold, as in "ot=th:c". Zero keeps every trace.
func isSampled(traceState string) bool {
	for member := range strings.SplitSeq(traceState, ",") {
		if fields, ok := strings.CutPrefix(strings.TrimSpace(member), "ot="); ok {
			for field := range strings.SplitSeq(fields, ";") {
				if threshold, ok := strings.CutPrefix(field, "th:"); ok {
					return strings.Trim(threshold, "0") != ""
				}
			}
		}
	}
	return false
}
