package report

import (
	"cmp"
	"fmt"
	"io"
	"text/tabwriter"
	"time"

	"github.com/retrylens/retrylens/internal/bill"
	"github.com/retrylens/retrylens/internal/format"
)

// Bill writes what a file holds.
func Bill(w io.Writer, name string, s *bill.Summary) error {
	out := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintf(out, "%s: %s, %s, %s (UTC)\n", Plain(name), s.Title, format.Plural(s.Rows, "row"), s.Words())
	const absent = "not in this file"
	fmt.Fprintf(out, "  Requests\t%s\n", format.Known(s.Requests, format.Count, absent))
	fmt.Fprintf(out, "  Input tokens\t%s\n", format.Known(s.InputTokens, format.Count, absent))
	fmt.Fprintf(out, "  Output tokens\t%s\n", format.Known(s.OutputTokens, format.Count, absent))
	fmt.Fprintf(out, "  Cost\t%s\n", format.Known(s.CostUSD, format.Money, absent))
	for _, note := range s.Notes {
		fmt.Fprintf(out, "  %s\n", Plain(note))
	}
	return out.Flush()
}

// BillImports writes a line for each import.
func BillImports(w io.Writer, imports []bill.Import) error {
	out := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(out, "ID\tIMPORTED (UTC)\tPERIOD\tINPUT TOKENS\tCOST\tACCOUNT\tFILE")
	for i := range imports {
		b := &imports[i]
		fmt.Fprintf(out, "%s\t%s\t%s\t%s\t%s\t%s\t%s\n", b.ID, b.At.Format(time.DateTime), b.Words(),
			format.Known(b.InputTokens, format.Count, "-"), format.Known(b.CostUSD, format.Money, "-"), cmp.Or(Plain(b.Account), "-"), Plain(b.Name))
	}
	return out.Flush()
}
