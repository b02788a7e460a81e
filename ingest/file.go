package ingest

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/intake/scrub"
	"github.com/retrylens/retrylens/internal/intake/tracefile"
	"github.com/retrylens/retrylens/internal/otlp"
)

const (
	// maxDocument limits one export in a file. A file may hold any number of them.
	maxDocument = 256 << 20
	// maxWrappers allows for gzip around frames around zstd.
	maxWrappers = 3
	// resourceTag begins every protobuf export. It is also a line feed.
	resourceTag = 0x0A
)

var (
	errNotJSON       = errors.New("not valid JSON")
	errCutShort      = errors.New("the file ends in the middle of an export")
	errLargeDocument = errors.New("one export is over 256 MiB; split it, for example into JSON lines")
)

// ReadFile passes the scrubbed records of each export in a file to use, and counts those that
// it could not read. The path "-" is standard input. The format is told by content.
func ReadFile(path string, use func([]evidence.Record) error) (otlp.Rejections, error) {
	return Files{}.Read(path, use)
}

// Files holds the settings for reading files.
type Files struct {
	Keep scrub.Keep
}

// Read is ReadFile with these settings.
func (f Files) Read(path string, use func([]evidence.Record) error) (otlp.Rejections, error) {
	file := os.Stdin
	if path != "-" {
		var err error
		if file, err = os.Open(path); err != nil {
			return otlp.Rejections{}, err
		}
		defer file.Close()
	}
	return f.ReadNamed(path, file, use)
}

// ReadNamed is Read for a file that is open. Errors begin with its name.
func (f Files) ReadNamed(name string, file io.Reader, use func([]evidence.Record) error) (otlp.Rejections, error) {
	reader := fileReader{Files: f, use: use}
	if err := reader.read(file, 0); err != nil {
		if errors.Is(err, io.ErrUnexpectedEOF) && !errors.Is(err, errCutShort) {
			err = errCutShort
		}
		return reader.Rejections, fmt.Errorf("%s: %w", name, err)
	}
	return reader.Rejections, nil
}

type fileReader struct {
	Files
	use func([]evidence.Record) error
	otlp.Rejections
	// text is kept from frame to frame, as it is large.
	text *bufio.Reader
}

func (f *fileReader) read(source io.Reader, wrappers int) error {
	in := bufio.NewReader(source)
	head, err := in.Peek(512)
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return err
	case len(head) == 0:
		return nil
	case wrappers > maxWrappers:
		return tracefile.ErrUnknown
	case bytes.HasPrefix(head, []byte("\x1f\x8b")):
		return f.readCompressed("gzip", in, wrappers)
	case bytes.HasPrefix(head, []byte("\x28\xb5\x2f\xfd")):
		return f.readCompressed("zstd", in, wrappers)
	case head[0] < maxRequest>>24:
		return f.readFrames(in, wrappers)
	case head[0] == resourceTag && slices.ContainsFunc(head, isBinary):
		return f.readProtobuf(in)
	}
	return f.readText(transform.NewReader(in, unicode.BOMOverride(transform.Nop)))
}

func isBinary(c byte) bool { return c < ' ' && c != '\t' && c != '\n' && c != '\r' }

func (f *fileReader) readCompressed(name string, in io.Reader, wrappers int) error {
	plain, err := decompress(name, in)
	if err != nil {
		return err
	}
	defer plain.Close()
	return f.read(plain, wrappers+1)
}

// readFrames reads what the collector's file exporter writes for protobuf or with
// compression: each export after its length in four big-endian bytes.
func (f *fileReader) readFrames(in io.Reader, wrappers int) error {
	for {
		var size uint32
		if err := binary.Read(in, binary.BigEndian, &size); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		frame, err := readSized(in, nil, uint64(size))
		if err != nil {
			return err
		}
		if err := f.read(bytes.NewReader(frame), wrappers+1); err != nil {
			return err
		}
	}
}

// readProtobuf takes one resource at a time, so that requests appended to each other may
// hold different signals and be of any length.
func (f *fileReader) readProtobuf(in *bufio.Reader) error {
	for {
		tag, err := in.ReadByte()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		size, err := binary.ReadUvarint(in)
		if tag != resourceTag || err != nil {
			return tracefile.ErrUnknown
		}
		request, err := readSized(in, protowire.AppendVarint([]byte{tag}, size), size)
		if err != nil {
			return err
		}
		err = f.decode(func(export *otlp.Export) error { return export.DecodeProto(otlp.SignalOf(request), request) })
		if err != nil {
			return err
		}
	}
}

// readSized appends size bytes to prefix, and allocates only for those that are there.
func readSized(in io.Reader, prefix []byte, size uint64) ([]byte, error) {
	if size > maxDocument {
		return nil, errLargeDocument
	}
	buffer := bytes.NewBuffer(prefix)
	_, err := io.CopyN(buffer, in, int64(size))
	if errors.Is(err, io.EOF) {
		err = errCutShort
	}
	return buffer.Bytes(), err
}

func (f *fileReader) decode(into func(*otlp.Export) error) error {
	export := otlp.Export{Keep: f.Keep}
	if err := into(&export); err != nil {
		return err
	}
	f.Add(export.Rejections)
	return f.use(export.Records)
}
