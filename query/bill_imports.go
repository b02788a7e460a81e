package query

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/shopspring/decimal"

	"github.com/retrylens/retrylens/internal/bill"
)

// BillImports lists the imports that were not undone, newest first.
func (r *Reader) BillImports(ctx context.Context) ([]bill.Import, error) {
	texts, err := collect(ctx, r, `SELECT json FROM bill_imports FINAL WHERE NOT undone ORDER BY at DESC`, nil,
		func(text *string) []any { return []any{text} })
	imports := make([]bill.Import, len(texts))
	for i := 0; i < len(texts) && err == nil; i++ {
		err = json.Unmarshal([]byte(texts[i]), &imports[i])
	}
	bill.MarkReplaced(imports)
	return imports, err
}

// BillImport returns an import that was not undone.
func (r *Reader) BillImport(ctx context.Context, id string) (*bill.Import, error) {
	imports, err := r.BillImports(ctx)
	if i := slices.IndexFunc(imports, func(i bill.Import) bool { return i.ID == id }); i >= 0 {
		return &imports[i], err
	}
	return nil, cmp.Or(err, ErrNotFound)
}

// BillPreview is a file with what importing it does.
type BillPreview struct {
	bill.Import
	Replaces []Replaced `json:"replaces"`
	// OtherAccounts hold the same provider's days under another account, and count beside the file.
	OtherAccounts []OtherAccount `json:"other_accounts"`
	// BeforeUSD and AfterUSD are what the file's providers billed in its period, under all accounts,
	// without the file and with it. They are nil for a list of calls, which replaces none.
	BeforeUSD *decimal.Decimal `json:"before_usd"`
	AfterUSD  *decimal.Decimal `json:"after_usd"`
}

// OtherAccount is the part of an earlier import that a file may repeat.
type OtherAccount struct {
	Replaced
	Account string `json:"account"`
}

// Replaced is the part of an earlier import whose place a file takes.
type Replaced struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	bill.Period
}

func previewAmong(imports []bill.Import, file bill.Import) *BillPreview {
	preview := &BillPreview{Import: file, Replaces: []Replaced{}, OtherAccounts: []OtherAccount{}}
	for i := range imports {
		earlier := &imports[i]
		if shared, ok := file.Replaces(earlier); ok && earlier.Replaced != bill.Wholly {
			preview.Replaces = append(preview.Replaces, Replaced{earlier.ID, earlier.Name, shared})
		} else if shared, ok := file.MayRepeat(earlier); ok {
			preview.OtherAccounts = append(preview.OtherAccounts, OtherAccount{Replaced{earlier.ID, earlier.Name, shared}, earlier.Account})
		}
	}
	return preview
}

// BillUpload is a file that is about to be imported.
type BillUpload struct {
	Name, Account string
	File          *bill.File
}

// PreviewUpload says what importing a file does. Of its unknown meters, it drops those that users have mapped.
func (r *Reader) PreviewUpload(ctx context.Context, upload BillUpload) (*BillPreview, error) {
	imports, err := r.BillImports(ctx)
	if err != nil {
		return nil, err
	}
	preview := previewAmong(imports, bill.Import{Name: upload.Name, Account: upload.Account, Summary: upload.File.Summary})
	if preview.Grain != bill.Buckets {
		return preview, nil
	}
	stored := preview.Import
	stored.ID, stored.At = "upload", time.Now()
	sides := newBillSides(BillFilter{Range: Range(stored.Period)}, append([]bill.Import{stored}, imports...))
	in, err := r.billedSide(ctx, sides)
	if err != nil {
		return nil, err
	}
	var providers []string
	for _, series := range stored.Series {
		providers = append(providers, series.Provider)
	}
	in.Imports = sides.imports[1:]
	preview.BeforeUSD = new(in.BilledUSD(providers))
	in.Imports, in.Billed = sides.imports, append(in.Billed, bill.AddUp(stored.ID, upload.File.Lines, bill.Edges(sides.imports))...)
	preview.AfterUSD = new(in.BilledUSD(providers))
	preview.UnknownMeters = slices.DeleteFunc(slices.Clone(preview.UnknownMeters), func(m bill.MeterCost) bool { return in.Mappings[m.Meter].Kind != "" })
	return preview, nil
}
