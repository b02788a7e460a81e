package otlp

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
	"google.golang.org/protobuf/encoding/protowire"
)

// ErrNotOTLP means that a JSON document is something else.
var ErrNotOTLP = errors.New(`not an OTLP export: expected an object with "resourceSpans", "resourceLogs" or "batches"`)

// DecodeJSON adds a JSON export request to e. It is translated to protobuf first, so that
// both encodings are read by the same code.
func (e *Export) DecodeJSON(signal Signal, request []byte) error {
	if !json.Valid(request) {
		return fmt.Errorf("not valid JSON: %w", json.Unmarshal(request, new(json.RawMessage)))
	}
	return e.decodeJSON(signal, gjson.ParseBytes(request))
}

// DecodeDocument adds valid JSON from a file to e, whichever signals it holds.
func (e *Export) DecodeDocument(document []byte) error {
	root := gjson.ParseBytes(document)
	if !root.IsObject() {
		return ErrNotOTLP
	}
	held, empty := map[Signal]bool{}, true
	var wrapped gjson.Result
	for name, value := range root.ForEach {
		empty = false
		// Tempo's and Jaeger's query APIs wrap the export once more.
		if name.Str == "trace" || name.Str == "result" {
			wrapped = value
		}
		for signal, request := range requests {
			if _, ok := request.lookUp(name.Str); ok {
				held[signal] = true
			}
		}
	}
	if len(held) == 0 && !empty {
		if !wrapped.Get("resourceSpans").Exists() {
			return ErrNotOTLP
		}
		return e.decodeJSON(Traces, wrapped)
	}
	for _, signal := range []Signal{Traces, Logs} {
		if held[signal] {
			if err := e.decodeJSON(signal, root); err != nil {
				return err
			}
		}
	}
	return nil
}

func (e *Export) decodeJSON(signal Signal, root gjson.Result) error {
	translated, err := translate(make([]byte, 0, len(root.Raw)/2), root, requests[signal], 0)
	if err != nil {
		return err
	}
	return e.DecodeProto(signal, translated)
}

func translate(out []byte, object gjson.Result, schema message, depth int) (_ []byte, err error) {
	if depth > maxDepth {
		return out, errTooDeep
	}
	if !object.IsObject() {
		return out, errors.New("expected an object")
	}
	for name, value := range object.ForEach {
		f, known := schema.lookUp(name.Str)
		if !known || value.Type == gjson.Null {
			continue
		}
		if out, err = f.translate(out, value, depth); err != nil {
			if !errors.Is(err, errTooDeep) {
				err = fmt.Errorf("%.40s: %w", name.Str, err)
			}
			return out, err
		}
	}
	return out, nil
}

func (f field) translate(out []byte, value gjson.Result, depth int) (_ []byte, err error) {
	switch f.kind {
	case nested:
		return f.appendMessage(out, value, depth)
	case repeated, records:
		if !value.IsArray() {
			return out, errors.New("expected an array")
		}
		for _, element := range value.ForEach {
			if out, err = f.appendMessage(out, element, depth); err != nil {
				break
			}
		}
		return out, err
	}
	if value.Type == gjson.JSON {
		return out, errors.New("expected a string or a number")
	}
	text := value.Str
	if value.Type != gjson.String {
		// Tools that hold all numbers as doubles write 3 as 3.0.
		text = strings.TrimSuffix(value.Raw, ".0")
	}
	if out, err = f.appendScalar(out, text); err != nil {
		// The value is not repeated: it has not been scrubbed.
		return out, errors.New("the value is not of the field's type")
	}
	return out, nil
}

// appendMessage leaves four bytes for the length and fills them in afterwards, as a varint
// may be padded.
func (f field) appendMessage(out []byte, object gjson.Result, depth int) ([]byte, error) {
	out = append(f.appendTag(out, protowire.BytesType), 0, 0, 0, 0)
	start := len(out)
	out, err := translate(out, object, f.of, depth+1)
	if err != nil && f.kind == records {
		out, _ = field{5, textField, nil}.appendScalar(out[:start], object.Get("name").Str)
		out, err = field{unreadable, textField, nil}.appendScalar(out, err.Error())
	}
	size := len(out) - start
	copy(out[start-4:], []byte{byte(size) | 0x80, byte(size>>7) | 0x80, byte(size>>14) | 0x80, byte(size >> 21)})
	return out, err
}

func (f field) appendTag(out []byte, kind protowire.Type) []byte {
	return protowire.AppendTag(out, protowire.Number(f.number), kind)
}

func (f field) appendScalar(out []byte, text string) ([]byte, error) {
	switch f.kind {
	case idField:
		// In base64 an id ends in "=", so it never passes for hex.
		if id, err := hex.DecodeString(text); err == nil {
			return protowire.AppendBytes(f.appendTag(out, protowire.BytesType), id), nil
		}
		// What is neither keeps a wrong length, which the record's reader deals with.
		id, err := decodeBase64(text)
		if err != nil {
			id = []byte{0}
		}
		return protowire.AppendBytes(f.appendTag(out, protowire.BytesType), id), nil
	case bytesField:
		bytes, err := decodeBase64(text)
		return protowire.AppendBytes(f.appendTag(out, protowire.BytesType), bytes), err
	case boolField:
		value, err := strconv.ParseBool(text)
		return protowire.AppendVarint(f.appendTag(out, protowire.VarintType), protowire.EncodeBool(value)), err
	case intField:
		value, err := strconv.ParseInt(text, 10, 64)
		if err != nil {
			// JavaScript writes any whole number here, also 1e+30.
			return field{4, doubleField, nil}.appendScalar(out, text)
		}
		return protowire.AppendVarint(f.appendTag(out, protowire.VarintType), uint64(value)), nil
	case enumField:
		value, named := enums[strings.ToUpper(text)]
		var err error
		if !named {
			value, err = strconv.ParseUint(text, 10, 8)
		}
		return protowire.AppendVarint(f.appendTag(out, protowire.VarintType), value), err
	case timeField:
		value, err := parseNanos(text)
		return protowire.AppendFixed64(f.appendTag(out, protowire.Fixed64Type), value), err
	case doubleField:
		value, err := strconv.ParseFloat(text, 64)
		return protowire.AppendFixed64(f.appendTag(out, protowire.Fixed64Type), math.Float64bits(value)), err
	default:
		return protowire.AppendString(f.appendTag(out, protowire.BytesType), text), nil
	}
}

// parseNanos also reads 1.7e18, which tools that hold numbers as doubles write.
func parseNanos(text string) (uint64, error) {
	nanos, err := strconv.ParseUint(text, 10, 64)
	if err != nil {
		if double, err := strconv.ParseFloat(text, 64); err == nil && double >= 0 && double < math.MaxInt64 {
			return uint64(double), nil
		}
	}
	return nanos, err
}

var urlSafe = strings.NewReplacer("-", "+", "_", "/", "=", "")

// decodeBase64 reads either alphabet, padded or not, as protobuf's JSON mapping asks.
func decodeBase64(text string) ([]byte, error) {
	return base64.RawStdEncoding.DecodeString(urlSafe.Replace(text))
}
