package wire

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"
)

const (
	// MaxValue is the largest request, event or JSON value that is read. It is also the most
	// that Anthropic takes in one request.
	MaxValue = 32 << 20
	// block is how much of an answer is gathered before any is read. Most answers are smaller,
	// so reading them begins only after the client has them.
	block = 64 << 10
)

// A Meter reads a copy of an answer as it passes, in memory that does not grow with its length.
type Meter struct {
	encoding string
	framed   bool
	seen     Seen
	gathered []byte
	// Past one block, a goroutine reads from this pipe.
	pipe *io.PipeWriter
	done chan struct{}
}

// NewMeter returns a meter for an answer. With a nil api it reads only the text of an error.
func NewMeter(api *API, status int, header http.Header) *Meter {
	m := &Meter{
		encoding: header.Get("Content-Encoding"), framed: isFramed(header),
		seen: Seen{refused: status >= http.StatusBadRequest, Stream: IsStream(header)},
	}
	if api != nil && !m.seen.refused {
		m.seen.kept = kept{}
		m.seen.kept.pickHeaders(header)
	}
	return m
}

// IsStream reports whether a body consists of server-sent events or of AWS's frames.
func IsStream(header http.Header) bool { return IsEventStream(header) || isFramed(header) }

// IsEventStream reports whether a body consists of server-sent events.
func IsEventStream(header http.Header) bool { return hasType(header, "text/event-stream") }

func isFramed(header http.Header) bool { return hasType(header, "application/vnd.amazon.eventstream") }

func hasType(header http.Header, mediaType string) bool {
	return strings.HasPrefix(strings.ToLower(header.Get("Content-Type")), mediaType)
}

// Write never fails: an answer that cannot be read must still reach the client.
func (m *Meter) Write(data []byte) (int, error) {
	if m.gathered = append(m.gathered, data...); len(m.gathered) >= block {
		m.handOver()
	}
	return len(data), nil
}

func (m *Meter) handOver() {
	if m.pipe == nil {
		reader, writer := io.Pipe()
		m.pipe, m.done = writer, make(chan struct{})
		go func() {
			defer close(m.done)
			m.read(reader)
			_ = reader.Close()
		}()
	}
	_, _ = m.pipe.Write(m.gathered) // It fails once the reader has given up.
	m.gathered = m.gathered[:0]
}

// Finish returns what the answer said, as far as it came.
func (m *Meter) Finish() Seen {
	switch {
	case m.pipe != nil:
		m.handOver()
		_ = m.pipe.Close()
		<-m.done
	case m.encoding == "" && !m.seen.Stream && bytes.HasPrefix(m.gathered, []byte("{")) && gjson.ValidBytes(m.gathered):
		// The usual answer is here whole, and needs no decoder.
		m.seen.readWhole(gjson.ParseBytes(m.gathered))
	default:
		m.read(bytes.NewReader(m.gathered))
	}
	return m.seen
}

func (m *Meter) read(encoded io.Reader) {
	body, err := decode(m.encoding, encoded)
	if err != nil {
		return
	}
	defer func() { _ = body.Close() }()
	switch {
	case m.framed:
		readFrames(body, &m.seen)
	case m.seen.Stream:
		readEvents(body, &m.seen)
	default:
		readJSON(body, &m.seen)
	}
}

// readEvents passes on the data of each server-sent event.
func readEvents(body io.Reader, seen *Seen) {
	lines := bufio.NewScanner(body)
	lines.Buffer(nil, MaxValue)
	var data []byte
	for lines.Scan() && len(data) <= MaxValue {
		if value, isData := bytes.CutPrefix(lines.Bytes(), []byte("data:")); isData {
			data = append(append(data, value...), '\n')
		} else if len(lines.Bytes()) == 0 && len(data) > 0 {
			seen.readEvent(data)
			data = data[:0]
		}
	}
	// Some servers leave out the last blank line. Half an event could hold half a number.
	if bytes.Contains(data, endOfChat) || gjson.ValidBytes(data) {
		seen.readEvent(data)
	}
	if lines.Err() == bufio.ErrTooLong || len(data) > MaxValue { //nolint:errorlint // Scanner returns it bare.
		seen.unread = true
	}
}

// A jsonWalk reads a document one value at a time, since a batch of embeddings can take 100 MB.
type jsonWalk struct {
	*json.Decoder
	limit *io.LimitedReader
	value json.RawMessage
}

func (w *jsonWalk) next() bool {
	w.limit.N = MaxValue
	return w.Decode(&w.value) == nil
}

func (w *jsonWalk) skip(delimiter json.Delim) bool {
	token, err := w.Token()
	return err == nil && token == delimiter
}

// readJSON reads an object, or the array in which Gemini streams when events were not asked for.
func readJSON(body io.Reader, seen *Seen) {
	walk := jsonWalk{limit: &io.LimitedReader{R: body, N: MaxValue}}
	walk.Decoder = json.NewDecoder(walk.limit)
	switch opening, _ := walk.Token(); opening {
	case json.Delim('['):
		seen.Stream = true
		for walk.More() && walk.next() {
			seen.readEvent(walk.value)
		}
	case json.Delim('{'):
		// Half an answer could hold half a number, so it counts only once it is whole.
		read := *seen
		read.kept = maps.Clone(seen.kept)
		if walk.object(&read) {
			*seen = read
		}
	}
	seen.unread = walk.limit.N == 0
}

// object reads an object field by field, and reports whether it was whole.
func (w *jsonWalk) object(seen *Seen) bool {
	small := map[string]json.RawMessage{}
	for w.More() {
		token, err := w.Token()
		key, _ := token.(string)
		switch {
		case err != nil:
			return false
		case key == "data" || key == "embeddings":
			if !w.skipList() {
				return false
			}
		case !w.next():
			return false
		case len(w.value) < block && len(small) < 256:
			small[key] = bytes.Clone(w.value)
		case seen.kept != nil:
			seen.kept.pick("", key, gjson.ParseBytes(w.value))
		}
	}
	outline, err := json.Marshal(small)
	seen.readWhole(gjson.ParseBytes(outline))
	return err == nil && w.skip('}')
}

// skipList also passes over the null or the object that an error has in a list's place.
func (w *jsonWalk) skipList() bool {
	opening, err := w.Token()
	if _, nested := opening.(json.Delim); !nested {
		return err == nil
	}
	for w.More() {
		if opening == json.Delim('{') {
			_, _ = w.Token() // A broken key makes the value fail too.
		}
		if !w.next() {
			return false
		}
	}
	_, err = w.Token()
	return err == nil
}
