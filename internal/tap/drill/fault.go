package drill

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/retrylens/retrylens/internal/audit/wire"
)

// The steps that are not a status.
const (
	timeout = "timeout"
	late    = "late"
	drop    = "drop"
	cut     = "cut"
	page    = "page"
	outage  = "outage"
	pass    = "pass"
)

// longestSilence ends a timeout for a client that has none. It is just over the SDKs' default.
const longestSilence = 11 * time.Minute

// The wording is the operating system's, so that the audit classifies it as it would the real thing.
var errDropped = errors.New("connection reset by a drill")

// Fault is what a drill does to one request. The zero value lets it pass.
type Fault struct {
	Name       string
	status     int
	retryAfter time.Duration
}

// Apply answers a request, calling forward at most once. Gone is closed when the client has left.
func (f Fault) Apply(request *http.Request, gone <-chan struct{}, forward func(*http.Request) (*http.Response, error)) (*http.Response, error) {
	switch {
	case f.status != 0:
		return f.refusal(), nil
	case f.Name == timeout:
		return nil, staySilent(gone)
	case f.Name == cut || f.Name == page:
		// These two edit the body.
		request.Header.Set("Accept-Encoding", "identity")
	}
	response, err := forward(request)
	if err != nil {
		return nil, err
	}
	switch f.Name {
	case late, drop:
		// The upstream finishes its work, and the tap learns what that cost.
		_, _ = io.CopyN(io.Discard, response.Body, wire.MaxValue)
		_ = response.Body.Close()
		if f.Name == late {
			return nil, staySilent(gone)
		}
		return nil, errDropped
	case cut:
		cutShort(response)
	case page:
		keepFirstPage(response)
	}
	return response, nil
}

func staySilent(gone <-chan struct{}) error {
	select {
	case <-gone:
	case <-time.After(longestSilence):
	}
	return errDropped
}

// refusal has a body that the SDKs of OpenAI, Anthropic and Gemini can all read.
func (f Fault) refusal() *http.Response {
	body := fmt.Sprintf(`{"type":"error","error":{"type":"drill","message":"%d %s (retrylens drill)"}}`,
		f.status, http.StatusText(f.status))
	header := http.Header{"Content-Type": {"application/json"}}
	if f.retryAfter > 0 {
		header.Set("Retry-After", strconv.Itoa(int(math.Ceil(f.retryAfter.Seconds()))))
	}
	return &http.Response{
		StatusCode: f.status, Header: header, ContentLength: int64(len(body)), Body: io.NopCloser(strings.NewReader(body)),
	}
}

// cutShort breaks a stream off after its first event, and any other body halfway.
func cutShort(response *http.Response) {
	body := io.LimitReader(response.Body, wire.MaxValue)
	var kept []byte
	if wire.IsEventStream(response.Header) {
		for lines := bufio.NewReader(body); ; {
			line, err := lines.ReadBytes('\n')
			kept = append(kept, line...)
			if err != nil || len(bytes.TrimSpace(line)) == 0 && bytes.Contains(kept, []byte("data:")) {
				break
			}
		}
	} else {
		kept, _ = io.ReadAll(body)
		kept = kept[:len(kept)/2]
	}
	// With no length, the proxy flushes what is kept before it breaks the connection.
	response.ContentLength = -1
	replaceBody(response, io.MultiReader(bytes.NewReader(kept), brokenBody{}))
}

type brokenBody struct{}

func (brokenBody) Read([]byte) (int, error) { return 0, io.ErrUnexpectedEOF }

// keepFirstPage leaves an answer that holds no list as it is.
func keepFirstPage(response *http.Response) {
	body, err := io.ReadAll(io.LimitReader(response.Body, wire.MaxValue))
	shortened, kept, total := firstThird(body)
	if err != nil || total == 0 || response.StatusCode >= http.StatusMultipleChoices {
		replaceBody(response, io.MultiReader(bytes.NewReader(body), response.Body))
		return
	}
	response.ContentLength = int64(len(shortened))
	response.Header.Set("Content-Length", strconv.Itoa(len(shortened)))
	response.Header.Set("Content-Range", fmt.Sprintf("items 0-%d/%d", kept-1, total))
	response.Header.Del("Link")
	response.Header.Del("Etag")
	replaceBody(response, bytes.NewReader(shortened))
}

// firstThird shortens a JSON list, or an object's longest list. The object then says that it is
// page 1 of 3, and offers no cursor.
func firstThird(body []byte) (shortened []byte, kept, total int) {
	var list []json.RawMessage
	var object map[string]json.RawMessage
	listKey := ""
	if json.Unmarshal(body, &list) != nil && json.Unmarshal(body, &object) == nil {
		for key, value := range object {
			var items []json.RawMessage
			if lower := strings.ToLower(key); strings.HasPrefix(lower, "next") || strings.HasSuffix(lower, "cursor") {
				delete(object, key)
			} else if json.Unmarshal(value, &items) == nil && (len(items) > len(list) || len(items) == len(list) && key < listKey) {
				list, listKey = items, key
			}
		}
	}
	kept = (len(list) + 2) / 3
	// Values that were just decoded encode without error.
	shortened, _ = json.Marshal(list[:kept])
	if object != nil {
		object[listKey], object["page"], object["total_pages"], object["has_more"] = shortened, []byte("1"), []byte("3"), []byte("true")
		shortened, _ = json.Marshal(object)
	}
	return shortened, kept, len(list)
}

func replaceBody(response *http.Response, body io.Reader) {
	response.Body = struct {
		io.Reader
		io.Closer
	}{body, response.Body}
}
