package otlp

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"math"
	"strconv"

	"github.com/retrylens/retrylens/internal/evidence"
)

// readValue writes an AnyValue as text. isString says that JSON would have to quote it.
func (t *texts) readValue(message []byte, depth int) (text string, isString bool, err error) {
	if depth > maxDepth {
		return "", false, errTooDeep
	}
	f := fields{rest: message}
	for f.next() {
		switch f.tag {
		case 1<<3 | sized:
			text, isString = t.of(&f), true
		case 2<<3 | varint:
			text = strconv.FormatBool(f.number != 0)
		case 3<<3 | varint:
			text = strconv.FormatInt(int64(f.number), 10)
		case 4<<3 | fixed64:
			double := math.Float64frombits(f.number)
			text, isString = formatDouble(double), math.IsNaN(double) || math.IsInf(double, 0)
		case 5<<3 | sized:
			text, f.err = t.readList(f.bytes, depth, false)
		case 6<<3 | sized:
			text, f.err = t.readList(f.bytes, depth, true)
		case 7<<3 | sized:
			text, isString = base64.StdEncoding.EncodeToString(f.bytes), true
		}
	}
	return text, isString, f.err
}

// formatDouble writes a whole number as an integer, as JavaScript sends counts as doubles.
func formatDouble(double float64) string {
	if double == math.Trunc(double) && math.Abs(double) < 1e21 {
		return strconv.FormatFloat(double, 'f', -1, 64)
	}
	return strconv.FormatFloat(double, 'g', -1, 64)
}

// readList writes an ArrayValue or a KeyValueList as JSON.
func (t *texts) readList(message []byte, depth int, keyed bool) (string, error) {
	var out bytes.Buffer
	f := fields{rest: message}
	for f.next() {
		if f.tag != 1<<3|sized {
			continue
		}
		if out.Len() > 0 {
			out.WriteByte(',')
		}
		value := f.bytes
		if keyed {
			var key string
			key, value, f.err = t.splitPair(f.bytes)
			quote(&out, key)
			out.WriteByte(':')
		}
		text, isString, err := t.readValue(value, depth+2)
		f.check(err)
		switch {
		case isString:
			quote(&out, text)
		case text == "":
			out.WriteString("null")
		default:
			out.WriteString(text)
		}
	}
	if keyed {
		return "{" + out.String() + "}", f.err
	}
	return "[" + out.String() + "]", f.err
}

func quote(out *bytes.Buffer, text string) {
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // A string into a buffer cannot fail.
	out.Truncate(out.Len() - len("\n"))
}

func (t *texts) splitPair(message []byte) (key string, value []byte, err error) {
	f := fields{rest: message}
	for f.next() {
		switch f.tag {
		case 1<<3 | sized:
			key = t.of(&f)
		case 2<<3 | sized:
			value = f.bytes
		}
	}
	return key, value, f.err
}

// appendAttr appends the KeyValue that f is at.
func (t *texts) appendAttr(attrs evidence.Attrs, f *fields) evidence.Attrs {
	key, value, err := t.splitPair(f.bytes)
	f.check(err)
	text, _, err := t.readValue(value, 0)
	f.check(err)
	if key == "" {
		return attrs
	}
	return append(attrs, evidence.Attr{Key: key, Value: text})
}
