package web

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/format"
	"github.com/retrylens/retrylens/internal/intake/tracefile"
	"github.com/retrylens/retrylens/internal/otlp"
	"github.com/retrylens/retrylens/query"
	"github.com/retrylens/retrylens/templates"
)

// ErrTooMuchToHold is for Config.Import to refuse an upload with.
var ErrTooMuchToHold = errors.New("it holds more spans than one upload can; split it, or use retrylens import")

// mostUploads are read at once, since each holds its spans in memory.
const mostUploads = 2

// traceImport says what an upload held. The JSON names are those of the API.
type traceImport struct {
	Files   []string `json:"files"`
	Records int      `json:"records"`
	Traces  int      `json:"traces"`
	// Skipped counts the records that could not be read, and FirstSkipped says what was wrong with the first.
	Skipped      int       `json:"skipped"`
	FirstSkipped string    `json:"first_skipped,omitempty"`
	From         time.Time `json:"from"`
	To           time.Time `json:"to"`

	traces map[evidence.TraceID]bool
	// last is the trace of the last record that had one.
	last evidence.TraceID
}

func (t *traceImport) count(records []evidence.Record) {
	for i := range records {
		start := evidence.Time(records[i].Start)
		if t.Records++; t.Records == 1 || start.Before(t.From) {
			t.From = start.Truncate(time.Minute)
		}
		if !start.Before(t.To) {
			t.To = start.Truncate(time.Minute).Add(time.Minute)
		}
		if id := records[i].Trace; !id.IsZero() {
			t.traces[id], t.last = true, id
		}
	}
	t.Traces = len(t.traces)
}

// eachFile passes on the files of a form's field "file", or else the whole body.
func eachFile(request *http.Request, use func(name string, file io.Reader) error) error {
	if !strings.HasPrefix(request.Header.Get(echo.HeaderContentType), echo.MIMEMultipartForm) {
		return use("the body", request.Body)
	}
	form, err := request.MultipartReader()
	for err == nil {
		part, err := form.NextPart()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return bodyError(err)
		}
		if part.FormName() == "file" && part.FileName() != "" {
			if err := use(fmt.Sprintf("%.*s", longestName, part.FileName()), part); err != nil {
				return err
			}
		}
	}
	return bodyError(err)
}

func (s *server) readTraces(request *http.Request, t *traceImport, use func([]evidence.Record) error) error {
	var skipped otlp.Rejections
	err := eachFile(request, func(name string, file io.Reader) error {
		t.Files = append(t.Files, name)
		rejections, err := s.Files.ReadNamed(name, file, func(records []evidence.Record) error {
			t.count(records)
			return use(records)
		})
		skipped.Add(rejections)
		if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge || err == nil {
			return err
		}
		return failf(http.StatusUnprocessableEntity, "Nothing was imported. %v.", err)
	})
	switch t.Skipped, t.FirstSkipped = skipped.Rejected, skipped.Reason; {
	case err != nil:
		// A browser shows no answer before it has sent all.
		_, _ = io.Copy(io.Discard, request.Body)
		return err
	case len(t.Files) == 0:
		return failf(http.StatusBadRequest, "Choose a file.")
	case t.Records == 0:
		return failf(http.StatusUnprocessableEntity, "Nothing was imported, since no span or log record could be read: %s.",
			cmp.Or(t.FirstSkipped, "retrylens reads "+tracefile.Readable))
	}
	return nil
}

func showTraceImport(c echo.Context) error { return render(c, templates.TraceImport()) }

func (s *server) importTraces(c echo.Context) error {
	if s.uploads.Add(1) > mostUploads {
		s.uploads.Add(-1)
		return failf(http.StatusTooManyRequests, "Other uploads are being read, so nothing was imported. Try again in a moment.")
	}
	defer s.uploads.Add(-1)
	ctx, t := unscoped(c), traceImport{traces: map[evidence.TraceID]bool{}}
	if err := s.Import(ctx, func(use func([]evidence.Record) error) error { return s.readTraces(c.Request(), &t, use) }); err != nil {
		return err
	}
	if isAPI(c) {
		return c.JSON(http.StatusCreated, t)
	}
	message := fmt.Sprintf("Imported and audited %s from %s.", format.Plural(t.Traces, "trace"), format.AndMore(t.Files))
	if t.Skipped > 0 {
		message += fmt.Sprintf(" Skipped %s; the first was %s.", format.Plural(t.Skipped, "bad record"), t.FirstSkipped)
	}
	found, err := s.Reader.Runs(ctx, query.RunFilter{Search: t.last.String()}, query.Paging{Limit: 1})
	if err != nil {
		return err
	}
	only := ""
	if t.Traces == 1 && len(found.Runs) == 1 {
		only = found.Runs[0].ID
	} else if t.Traces == 1 {
		message += " It holds no model or tool call that retrylens can read."
	}
	return redirect(c, templates.ImportedLink(ctx, query.Range{From: t.From, To: t.To}, only), message)
}
