package dialect

import (
	"cmp"
	"strings"

	"go.opentelemetry.io/otel/baggage"

	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/run"
)

// queues is the messaging conventions, and the own names of Celery, BullMQ and Temporal.
var queues = sender{
	marks: baggageHeaders,
	names: names{
		Text: {"messaging.message.id", "messaging.message_id", "celery.retry.reason", "bullmq.job.failed.reason"},
		Bulk: baggageHeaders,
	},
	prepare: func(record *evidence.Record) {
		derive(record, TaskID, taskInBaggage(record.Attrs.First(baggageHeaders...)))
	},
}

var baggageHeaders = []string{"http.request.header.baggage", "baggage"}

// TaskID is the attribute, and the member of baggage, in which an agent names its task.
const TaskID = "retrylens.task.id"

// taskInBaggage reads the task from a W3C baggage header, which spans record as a list of one value.
func taskInBaggage(header string) string {
	if !strings.Contains(header, TaskID) {
		return ""
	}
	// Members that do not parse are left out.
	members, _ := baggage.Parse(strings.Trim(header, `[]"`))
	return members.Member(TaskID).Value()
}

// A Delivery is a queue handing a job to a worker.
type Delivery struct {
	Queue run.Library
	// Message is the id that a job's deliveries share.
	Message string
	// Number counts from 1, and is 0 where the queue does not say.
	Number int
	// Error is a failure that the queue notes without failing the span.
	Error string
}

// ReadDelivery reads the span in which a worker does a job. Its Message is empty for any other record.
func ReadDelivery(record *evidence.Record) (d Delivery) {
	if record.Kind != evidence.Span || record.SpanKind == evidence.Producer || record.SpanKind == evidence.Client {
		return d
	}
	attrs := record.Attrs
	switch {
	case attrs.Get("celery.action") == "run":
		d = Delivery{Queue: run.Celery, Message: attrs.Get("messaging.message.id"), Error: attrs.Get("celery.retry.reason")}
		if retries := number(attrs.Get("celery.retries")); retries > 0 {
			d.Number = int(retries) + 1
		}
		if attrs.Get("celery.state") == "RETRY" {
			d.Error = cmp.Or(d.Error, "the task asked to be retried")
		}
	case attrs.Get("bullmq.queue.operation") == "process":
		// BullMQ numbers the jobs of each queue from 1.
		d = Delivery{Queue: run.BullMQ, Message: within(attrs.Get("bullmq.queue.name"), attrs.Get("bullmq.job.id"))}
		d.Number = int(max(number(attrs.Get("bullmq.job.attempts.made")), 0))
		for _, event := range record.Events {
			d.Error = cmp.Or(d.Error, event.Attrs.Get("bullmq.job.failed.reason"))
		}
	case strings.HasPrefix(record.Name, "RunActivity:"):
		d = Delivery{Queue: run.Temporal, Message: within(attrs.First("temporalRunID", "run_id"), attrs.Get("temporalActivityID"))}
	// Baggage can put a message's id on every span of its job.
	case record.SpanKind == evidence.Consumer, record.Parent.IsZero(), attrs.Get("messaging.system") != "":
		d = Delivery{Queue: run.Library(attrs.Get("messaging.system")), Message: attrs.First("messaging.message.id", "messaging.message_id", evidence.LinkedMessage)}
		if d.Queue == "aws.sqs" || d.Queue == "aws_sqs" {
			d.Queue = run.SQS
		} else if d.Queue == "kafka" && d.Message == "" {
			partition := within(attrs.Get("messaging.destination.name"), attrs.Get("messaging.destination.partition.id"))
			d.Message = within(partition, attrs.First("messaging.kafka.offset", "messaging.kafka.message.offset"))
		}
		if d.Message != "" {
			d.Number = int(max(number(attrs.Get("retrylens.delivery")), 0))
		}
	}
	return d
}

// within qualifies an id that is unique only within a queue or workflow.
func within(scope, id string) string {
	if id == "" {
		return ""
	}
	return scope + "/" + id
}
