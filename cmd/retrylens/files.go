package main

import (
	"context"
	"errors"

	"github.com/retrylens/retrylens/ingest"
	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/format"
	"github.com/retrylens/retrylens/internal/intake/tracefile"
)

type otlpFiles struct {
	Files []string `arg:"" name:"file" predictor:"file" help:"Traces as OTLP, or as Jaeger, Zipkin, Langfuse, Phoenix, LangSmith, CloudWatch or Python's console exporter save them, plain or compressed. - is standard input."`
}

// read passes every file's records to use, and counts them. An error of use is not bad input.
func (f *otlpFiles) read(ctx context.Context, files ingest.Files, use func([]evidence.Record) error) (count int, err error) {
	for _, path := range f.Files {
		var failed error
		rejections, err := files.Read(path, func(records []evidence.Record) error {
			count += len(records)
			failed = errors.Join(ctx.Err(), use(records))
			return failed
		})
		if failed != nil {
			return count, failed
		} else if err != nil {
			return count, badInput{err}
		}
		if rejections.Rejected > 0 {
			warn("%s: skipped %s; the first was %s", path, format.Plural(rejections.Rejected, "bad record"), rejections.Reason)
		}
	}
	if count == 0 {
		return 0, badInput{errors.New("the input holds no readable span or log record; retrylens reads " + tracefile.Readable)}
	}
	return count, nil
}
