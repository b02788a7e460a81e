package main

import (
	"time"

	"google.golang.org/protobuf/encoding/protowire"
)

// Exports are written field by field. The generator shares the cores with what it measures,
// and a message tree would cost it as much as the receivers spend.

// span is one encoded OTLP span, with what decides when and in which group it is exported.
type span struct {
	end     time.Time
	process int
	encoded []byte
}

// attr holds a string or an int.
type attr struct {
	key   string
	value any
}

// The span kinds and the error status of OTLP.
const (
	internalKind, clientKind = 1, 3
	errorStatus              = 2
)

func appendBytes[T string | []byte](message []byte, field protowire.Number, value T) []byte {
	message = protowire.AppendTag(message, field, protowire.BytesType)
	return append(protowire.AppendVarint(message, uint64(len(value))), value...)
}

func appendInt(message []byte, field protowire.Number, value int) []byte {
	return protowire.AppendVarint(protowire.AppendTag(message, field, protowire.VarintType), uint64(value))
}

func appendTime(message []byte, field protowire.Number, at time.Time) []byte {
	return protowire.AppendFixed64(protowire.AppendTag(message, field, protowire.Fixed64Type), uint64(at.UnixNano()))
}

func appendAttrs(message []byte, field protowire.Number, attrs ...attr) []byte {
	var valueSpace, pairSpace [256]byte
	for _, a := range attrs {
		value := valueSpace[:0]
		switch v := a.value.(type) {
		case string:
			value = appendBytes(value, 1, v)
		case int:
			value = appendInt(value, 3, v)
		}
		message = appendBytes(message, field, appendBytes(appendBytes(pairSpace[:0], 1, a.key), 2, value))
	}
	return message
}

// appendFailure marks a span as failed, the way SDKs record an exception.
func appendFailure(message []byte, at time.Time, exception, text string) []byte {
	event := appendBytes(appendTime(nil, 1, at), 2, "exception")
	event = appendAttrs(event, 3, attr{"exception.type", exception}, attr{"exception.message", text})
	message = appendBytes(appendAttrs(message, 9, attr{"error.type", exception}), 11, event)
	return appendBytes(message, 15, appendInt(appendBytes(nil, 2, text), 3, errorStatus))
}

// export encodes a request with one resource group for each process.
func (w *workload) export(spans []span) (request []byte) {
	var groups [processes][]byte
	for _, s := range spans {
		if groups[s.process] == nil {
			groups[s.process] = appendBytes(nil, 1, appendBytes(appendBytes(nil, 1, "agent.telemetry"), 2, "1.4.0"))
		}
		groups[s.process] = appendBytes(groups[s.process], 2, s.encoded)
	}
	for process, group := range groups {
		if group != nil {
			resource := appendBytes(nil, 1, appendAttrs(nil, 1, w.resourceOf(process)...))
			request = appendBytes(request, 1, appendBytes(resource, 2, group))
		}
	}
	return request
}
