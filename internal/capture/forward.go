package capture

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/format"
	"github.com/retrylens/retrylens/internal/otlp"
	"github.com/retrylens/retrylens/internal/tap"
)

const (
	// recordsPerPost keeps an export to a few megabytes, and to one of Encode's lines.
	recordsPerPost = 500
	postTimeout    = 15 * time.Second
)

// A forwarder sends records to a server, from a buffer that never makes its caller wait.
// A nil one has no server.
type forwarder struct {
	address *url.URL
	options Options
	buffer  *tap.Buffer
	// failure is the last try's, and told is how many dropped records the server has been told of.
	failure error
	warned  bool
	told    int64
}

func newForwarder(options Options) (*forwarder, error) {
	if options.Server == "" {
		return nil, nil
	}
	address, err := url.Parse(strings.TrimSuffix(strings.TrimRight(strings.TrimSpace(options.Server), "/"), "/v1/traces"))
	if err != nil || address.Scheme != "http" && address.Scheme != "https" || address.Hostname() == "" {
		return nil, errors.New("--server needs the URL of the server's OTLP/HTTP port, as in http://127.0.0.1:4318")
	}
	f := &forwarder{address: address, options: options}
	f.buffer = tap.NewBuffer()
	return f, nil
}

func (f *forwarder) add(record evidence.Record) {
	if f != nil {
		record.Attrs, record.Events = slices.Clone(record.Attrs), nil // The buffer scrubs in place.
		f.buffer.Add(record)
	}
}

func (f *forwarder) run(ctx context.Context) {
	if f != nil {
		f.buffer.Run(ctx, f.send, slog.New(slog.DiscardHandler))
	}
}

func (f *forwarder) send(ctx context.Context, records []evidence.Record) error {
	dropped := f.buffer.Counts().Dropped
	if dropped > f.told {
		records = withDropped(records, dropped-f.told)
	}
	for chunk := range slices.Chunk(records, recordsPerPost) {
		if f.failure = f.post(ctx, chunk); f.failure != nil {
			// A service runs for months, so a wrong address or token must not wait for its end to be told.
			if !f.warned && ctx.Err() == nil {
				f.warned = true
				f.options.Warn("cannot send to %s, and keeps trying: %v", f.address.Redacted(), f.failure)
			}
			return f.failure
		}
	}
	f.told = dropped
	return nil
}

// withDropped makes the runs around a loss say so.
func withDropped(records []evidence.Record, dropped int64) []evidence.Record {
	records = slices.Clone(records)
	for i := range records {
		resource := slices.Clone(records[i].Origin.Resource)
		resource.Set(evidence.HookDropped, strconv.FormatInt(dropped, 10))
		records[i].Origin.Resource = resource
	}
	return records
}

func (f *forwarder) post(ctx context.Context, records []evidence.Record) error {
	var body bytes.Buffer
	if err := otlp.Encode(&body, records); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, postTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, f.address.JoinPath("v1/traces").String(), &body)
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	if f.options.Token != "" {
		request.Header.Set("Authorization", "Bearer "+f.options.Token)
	}
	// A redirect would turn the export into a GET, which a login page answers with 200.
	client := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.Do(request)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return failed.Err
	}
	defer func() { _ = response.Body.Close() }()
	_, _ = io.CopyN(io.Discard, response.Body, 1<<16) // So that the connection is used again.
	switch status := response.StatusCode; {
	case status < http.StatusMultipleChoices:
		return nil
	case status == http.StatusUnauthorized:
		return errors.New("it answered 401: give its ingest token in RETRYLENS_INGEST_TOKEN")
	case status == http.StatusTooManyRequests, status >= http.StatusInternalServerError:
		return fmt.Errorf("it answered %d", status)
	default:
		return fmt.Errorf("it answered %d: is this its OTLP/HTTP port, usually 4318?", status)
	}
}

// loss says what never reached the server, once run has returned.
func (f *forwarder) loss() string {
	if f == nil {
		return ""
	}
	counts := f.buffer.Counts()
	lost := counts.Buffered + counts.Dropped
	if lost == 0 {
		return ""
	}
	loss := fmt.Sprintf("%d of %s did not reach %s", lost, format.Plural(int(lost+counts.Stored), "record"), f.address.Redacted())
	if f.failure != nil {
		loss += ": " + f.failure.Error()
	}
	return loss
}
