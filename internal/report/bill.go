package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"text/tabwriter"
	"time"

	"github.com/retrylens/retrylens/internal/bill"
	"github.com/retrylens/retrylens/internal/format"
	"github.com/retrylens/retrylens/query"
)

// Bill writes what a file holds.
func Bill(w io.Writer, name string, s *bill.Summary) error {
	out := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	rows, period := format.Plural(s.Rows, "row"), s.Words()+" (UTC)"
	if s.Cloud {
		rows = format.Plural(s.Rows, "charge") + " for models"
	}
	if s.From.IsZero() {
		period = "no dates"
	}
	fmt.Fprintf(out, "%s: %s, %s, %s\n", Plain(name), s.Title, rows, period)
	const absent = "not in this file"
	fmt.Fprintf(out, "  Requests\t%s\n", format.Known(s.Requests, format.Count, absent))
	fmt.Fprintf(out, "  Input tokens\t%s\n", format.Known(s.InputTokens, format.Count, absent))
	fmt.Fprintf(out, "  Output tokens\t%s\n", format.Known(s.OutputTokens, format.Count, absent))
	fmt.Fprintf(out, "  Cost\t%s\n", format.Known(s.CostUSD, format.Money, absent))
	for _, note := range BillNotes(s) {
		fmt.Fprintf(out, "  %s\n", Plain(note))
	}
	return out.Flush()
}

// BillNotes returns a file's notes, and one for each unknown meter.
func BillNotes(s *bill.Summary) []string {
	notes := slices.Clone(s.Notes)
	for _, m := range s.UnknownMeters {
		notes = append(notes, fmt.Sprintf("The meter %q is not known. Its %s is in the total; see retrylens bill map.", m.Meter, format.Money(m.USD)))
	}
	return notes
}

// BillEffect writes what importing a file does to the other imports.
func BillEffect(w io.Writer, p *query.BillPreview) {
	for _, replaced := range p.Replaces {
		if p.Grain == bill.Buckets {
			fmt.Fprintf(w, "  Replaces %s for %s.\n", Plain(replaced.Name), replaced.Words())
		} else {
			fmt.Fprintf(w, "  Calls that %s also lists count once.\n", Plain(replaced.Name))
		}
	}
	for _, other := range p.OtherAccounts {
		fmt.Fprintf(w, "  Warning: %s has %s under another account (%s). If both are of the same calls, these count twice.\n",
			Plain(other.Name), other.Words(), cmp.Or(Plain(other.Account), "none"))
	}
	if p.BeforeUSD != nil {
		fmt.Fprintf(w, "  Billed for these days: %s before, %s after.\n", format.Money(*p.BeforeUSD), format.Money(*p.AfterUSD))
	}
}

// BillMeters writes a line for each meter.
func BillMeters(w io.Writer, meters []query.BillMeter) error {
	out := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(out, "PROVIDER\tCOST\tMODEL\tKIND\tMETER")
	for _, m := range meters {
		kind := cmp.Or(string(m.Kind), "unknown")
		if m.Mapped {
			kind += " (mapped)"
		}
		fmt.Fprintf(out, "%s\t%s\t%s\t%s\t%s\n", cmp.Or(Plain(m.Provider), "-"), format.Money(m.CostUSD), cmp.Or(Plain(m.Model), "-"), kind, Plain(m.Meter))
	}
	return out.Flush()
}

// BillImports writes a line for each import.
func BillImports(w io.Writer, imports []bill.Import) error {
	out := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(out, "ID\tIMPORTED (UTC)\tPERIOD\tINPUT TOKENS\tCOST\tACCOUNT\tFILE")
	for i := range imports {
		b, name := &imports[i], Plain(imports[i].Name)
		if b.Replaced != "" {
			name += " (" + string(b.Replaced) + " replaced)"
		}
		fmt.Fprintf(out, "%s\t%s\t%s\t%s\t%s\t%s\t%s\n", b.ID, b.At.Format(time.DateTime), b.Words(),
			format.Known(b.InputTokens, format.Count, "-"), format.Known(b.CostUSD, format.Money, "-"), cmp.Or(Plain(b.Account), "-"), name)
	}
	return out.Flush()
}
