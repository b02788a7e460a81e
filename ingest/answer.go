package ingest

import (
	"encoding/json"
	"strconv"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/retrylens/retrylens/internal/otlp"
)

// encoding is one of OTLP's two content types.
type encoding struct {
	contentType string
	decode      func(*otlp.Export, otlp.Signal, []byte) error
	// response writes an Export*ServiceResponse, and status a google.rpc.Status.
	response func(otlp.Signal, otlp.Rejections) []byte
	status   func(*refusal) []byte
}

var protobuf = &encoding{
	contentType: "application/x-protobuf",
	decode:      (*otlp.Export).DecodeProto,
	response: func(_ otlp.Signal, r otlp.Rejections) []byte {
		if r.Rejected == 0 {
			return nil
		}
		return protowire.AppendBytes(protowire.AppendTag(nil, 1, protowire.BytesType), numberAndText(r.Rejected, r.Reason))
	},
	status: func(r *refusal) []byte { return numberAndText(int(r.grpc), r.message) },
}

// numberAndText is the shape that a partial success and a status share.
func numberAndText(number int, text string) []byte {
	message := protowire.AppendVarint(protowire.AppendTag(nil, 1, protowire.VarintType), uint64(number))
	return protowire.AppendString(protowire.AppendTag(message, 2, protowire.BytesType), strings.ToValidUTF8(text, "?"))
}

var jsonEncoding = &encoding{
	contentType: "application/json",
	decode:      (*otlp.Export).DecodeJSON,
	response: func(signal otlp.Signal, r otlp.Rejections) []byte {
		if r.Rejected == 0 {
			return jsonObject(map[string]any{})
		}
		count := "rejectedSpans"
		if signal == otlp.Logs {
			count = "rejectedLogRecords"
		}
		return jsonObject(map[string]any{
			"partialSuccess": map[string]string{count: strconv.Itoa(r.Rejected), "errorMessage": r.Reason},
		})
	},
	status: func(r *refusal) []byte { return jsonObject(map[string]any{"code": int(r.grpc), "message": r.message}) },
}

func jsonObject(object map[string]any) []byte {
	text, _ := json.Marshal(object) // Strings and numbers cannot fail.
	return text
}
