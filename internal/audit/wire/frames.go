package wire

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"io"

	"github.com/tidwall/gjson"
)

// readFrames passes on the payload of each frame of an AWS event stream. A frame is its length,
// its headers' length and a checksum, then the headers, the payload and another checksum.
func readFrames(body io.Reader, seen *Seen) {
	const preludeSize, checksumSize = 12, 4
	var prelude [preludeSize]byte
	var frame bytes.Buffer
	for {
		if _, err := io.ReadFull(body, prelude[:]); err != nil {
			return
		}
		size, headersSize := int64(binary.BigEndian.Uint32(prelude[:]))-preludeSize, int64(binary.BigEndian.Uint32(prelude[4:]))
		if size > MaxValue || size < headersSize+checksumSize {
			seen.unread = true
			return
		}
		frame.Reset()
		if _, err := io.CopyN(&frame, body, size); err != nil {
			return
		}
		headers, payload := frame.Bytes()[:headersSize], frame.Bytes()[headersSize:size-checksumSize]
		if kind := textHeader(headers, ":exception-type"); kind != "" {
			seen.Error = kind + ": " + errorText(gjson.ParseBytes(payload))
			continue
		}
		// InvokeModel wraps each of the model's own events.
		if wrapped := gjson.GetBytes(payload, "bytes"); wrapped.Exists() {
			payload, _ = base64.StdEncoding.DecodeString(wrapped.Str)
		}
		seen.readEvent(payload)
	}
}

// textHeader finds a header whose value is text: its name, the type 7, a length and the text.
func textHeader(headers []byte, name string) string {
	_, rest, _ := bytes.Cut(headers, []byte(name+"\x07"))
	if len(rest) < 2 {
		return ""
	}
	return string(rest[2:min(2+int(binary.BigEndian.Uint16(rest)), len(rest))])
}
