package ingest

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"

	"github.com/retrylens/retrylens/internal/intake/tracefile"
	"github.com/retrylens/retrylens/internal/otlp"
)

// page begins an answer of Jaeger's or Langfuse's API, which can hold any number of traces.
var page = regexp.MustCompile(`^\{\s*"data"\s*:\s*\[`)

// A jsonFile is documents one after another, in any layout, alone or in lists. Only one is in memory at a time.
type jsonFile struct {
	*fileReader
	in      *countingReader
	decoder *json.Decoder
	// line is where the document or bracket begins that is being read.
	line int
}

func (f *fileReader) readJSON(text *bufio.Reader) (err error) {
	in := &countingReader{Reader: text, left: maxDocument}
	file := jsonFile{fileReader: f, in: in, decoder: json.NewDecoder(in)}
	if err = file.readValues(0); err == nil {
		if err = file.skipToken(); errors.Is(err, io.EOF) {
			return nil
		}
	}
	if _, syntax := errors.AsType[*json.SyntaxError](err); syntax {
		file.line, err = file.line+linesBeforeFault(file.decoder), fmt.Errorf("%w: %w", errNotJSON, err)
	} else if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = fmt.Errorf("%w (%w)", errCutShort, io.ErrUnexpectedEOF)
	}
	return fmt.Errorf("line %d: %w", file.line, err)
}

// readValues reads up to the end of the list or the file.
func (j *jsonFile) readValues(depth int) (err error) {
	// Zipkin's search answers with a list of traces, each a list of spans.
	const deepestList = 2
	for err == nil && j.decoder.More() {
		switch ahead := j.lookAhead(); {
		case bytes.HasPrefix(ahead, []byte("[")) && depth < deepestList:
			err = j.readList(depth)
		case page.Match(ahead) && depth < deepestList:
			err = j.readPage(depth)
		default:
			var document json.RawMessage
			if err = j.decoder.Decode(&document); err == nil {
				err = j.decodeJSON(document)
			}
		}
	}
	return err
}

func (j *jsonFile) readList(depth int) error {
	if err := j.skipToken(); err != nil {
		return err
	}
	if err := j.readValues(depth + 1); err != nil {
		return err
	}
	return j.skipToken()
}

func (j *jsonFile) readPage(depth int) error {
	// The brace and the name "data" were seen ahead.
	err := errors.Join(j.skipToken(), j.skipToken(), j.readList(depth))
	for err == nil && j.decoder.More() {
		if err = j.skipToken(); err == nil {
			err = j.decoder.Decode(new(json.RawMessage))
		}
	}
	if err != nil {
		return err
	}
	return j.skipToken()
}

func (j *jsonFile) skipToken() error {
	j.lookAhead()
	_, err := j.decoder.Token()
	return err
}

// lookAhead returns the start of what the decoder will read next, which it counts as a new document.
func (j *jsonFile) lookAhead() []byte {
	const enough = 64
	held := unread(j.decoder)
	j.line, j.in.left = 1+j.in.lines-bytes.Count(held, []byte("\n")), maxDocument
	more, _ := j.in.Peek(enough) // The decoder meets any error again.
	return append(held, more...)
}

func (f *fileReader) decodeJSON(document []byte) error {
	return f.decode(func(export *otlp.Export) error { return tracefile.DecodeJSON(export, document) })
}

// linesBeforeFault finds a syntax error within the document that the decoder failed on.
func linesBeforeFault(decoder *json.Decoder) int {
	document := unread(decoder)
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(document, new(json.RawMessage))); ok {
		return bytes.Count(document[:max(syntax.Offset-1, 0)], []byte("\n"))
	}
	return 0
}

// unread returns what the decoder holds, from the start of its next value.
func unread(decoder *json.Decoder) []byte {
	held, _ := io.ReadAll(decoder.Buffered()) // It reads from memory.
	return bytes.TrimLeft(held, ", \t\r\n")
}

// countingReader counts lines, and limits how much one document reads.
type countingReader struct {
	*bufio.Reader
	lines, left int
}

func (r *countingReader) Read(p []byte) (int, error) {
	if r.left <= 0 {
		return 0, errLargeDocument
	}
	// Short reads keep what the decoder holds back, and so the work of lookAhead, small.
	n, err := r.Reader.Read(p[:min(len(p), 16<<10)])
	r.left -= n
	r.lines += bytes.Count(p[:n], []byte("\n"))
	return n, err
}
