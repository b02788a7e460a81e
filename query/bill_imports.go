package query

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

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
}

// Replaced is the part of an earlier import whose place a file takes.
type Replaced struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	bill.Period
}

// PreviewBill finds the imports that a file overlaps.
func (r *Reader) PreviewBill(ctx context.Context, file bill.Import) (*BillPreview, error) {
	imports, err := r.BillImports(ctx)
	preview := &BillPreview{Import: file, Replaces: []Replaced{}}
	for i := range imports {
		if shared, ok := file.Replaces(&imports[i]); ok {
			preview.Replaces = append(preview.Replaces, Replaced{imports[i].ID, imports[i].Name, shared})
		}
	}
	return preview, err
}
