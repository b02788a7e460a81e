package main

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/schollz/progressbar/v3"

	"github.com/retrylens/retrylens/internal/bill"
	"github.com/retrylens/retrylens/internal/bill/export"
	"github.com/retrylens/retrylens/internal/bill/sheet"
	"github.com/retrylens/retrylens/internal/format"
	"github.com/retrylens/retrylens/internal/report"
)

type billSpelling struct {
	Dates   string `placeholder:"ORDER" help:"day-first or month-first, where the file does not show which."`
	Decimal string `placeholder:"MARK" help:"point or comma, where the file does not show which."`
	Rate    string `placeholder:"USD" help:"US dollars for one unit of a cloud bill's currency, as 1.08 or 'EUR=1.08 GBP=1.27'."`
}

var flagAdvice = map[error]string{
	sheet.ErrDates:   "set --dates to day-first or month-first",
	sheet.ErrDecimal: "set --decimal to point or comma",
	sheet.ErrRate:    "set --rate to what one unit is worth in US dollars",
}

// read reads a file, or the parts of one export.
func (s billSpelling) read(paths ...string) (*bill.File, error) {
	var parts export.Parts
	for _, path := range paths {
		if err := addBill(&parts, path); err != nil {
			return nil, badInput{err}
		}
	}
	file, err := parts.Finish(sheet.Options(s))
	if err != nil {
		return nil, badInput{fmt.Errorf("%s: %s", format.AndMore(paths), sheet.Reword(err, flagAdvice))}
	}
	return file, nil
}

// slowFile is the size from which reading takes long enough for a progress bar, if the file is gzipped.
const slowFile = 4 << 20

func addBill(parts *export.Parts, path string) (err error) {
	file := os.Stdin
	if path != "-" {
		if file, err = os.Open(path); err != nil {
			return err
		}
		defer file.Close()
	}
	input := io.Reader(file)
	if info, err := file.Stat(); err == nil && info.Size() >= slowFile {
		bar := progressbar.NewOptions64(info.Size(), progressbar.OptionSetWriter(os.Stderr), progressbar.OptionShowBytes(true),
			progressbar.OptionSetDescription(report.Plain(filepath.Base(path))), progressbar.OptionThrottle(500*time.Millisecond))
		defer fmt.Fprintln(os.Stderr)
		input = io.TeeReader(file, bar)
	}
	if err := parts.Add(input); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}
