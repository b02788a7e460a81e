package ingest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/retrylens/retrylens/internal/otlp"
)

// readJSON reads exports one after another, in any layout, alone or in arrays.
func (f *fileReader) readJSON(text io.Reader) error {
	in := &countingReader{Reader: text}
	decoder := json.NewDecoder(in)
	for inArray := false; ; {
		in.left = maxDocument
		more := decoder.More()
		line, next := in.position(decoder)
		var err error
		if !more || next == '[' && !inArray {
			var bracket json.Token
			if bracket, err = decoder.Token(); errors.Is(err, io.EOF) && !inArray {
				return nil
			}
			inArray = bracket == json.Delim('[')
		} else {
			var document json.RawMessage
			if err = decoder.Decode(&document); err == nil {
				err = f.decode(func(export *otlp.Export) error { return export.DecodeDocument(document) })
			}
		}
		if _, syntax := errors.AsType[*json.SyntaxError](err); syntax {
			line, err = line+linesBeforeFault(decoder), fmt.Errorf("%w: %w", errNotOTLP, err)
		} else if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			err = fmt.Errorf("%w (%w)", errCutShort, io.ErrUnexpectedEOF)
		}
		if err != nil {
			return fmt.Errorf("line %d: %w", line, err)
		}
	}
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
	io.Reader
	lines, left int
}

func (r *countingReader) Read(p []byte) (int, error) {
	if r.left <= 0 {
		return 0, errLargeDocument
	}
	// Short reads keep what the decoder holds back, and so the work of position, small.
	n, err := r.Reader.Read(p[:min(len(p), 16<<10)])
	r.left -= n
	r.lines += bytes.Count(p[:n], []byte("\n"))
	return n, err
}

// position returns the line and the first byte of what the decoder will read next.
func (r *countingReader) position(decoder *json.Decoder) (line int, next byte) {
	ahead := unread(decoder)
	if len(ahead) > 0 {
		next = ahead[0]
	}
	return 1 + r.lines - bytes.Count(ahead, []byte("\n")), next
}
