package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/retrylens/retrylens/internal/app"
	"github.com/retrylens/retrylens/internal/bill"
	"github.com/retrylens/retrylens/internal/format"
	"github.com/retrylens/retrylens/internal/report"
	"github.com/retrylens/retrylens/query"
)

type billCommand struct {
	Show   billShowCommand   `cmd:"" help:"Print the totals of a provider's export or a cloud's bill, with no database."`
	Import billImportCommand `cmd:"" help:"Store exports. Each replaces what earlier ones said of the same days."`
	Sync   billSyncCommand   `cmd:"" help:"Pull usage and costs from OpenAI's and Anthropic's admin APIs."`
	List   billListCommand   `cmd:"" help:"List the imports."`
	Undo   billUndoCommand   `cmd:"" help:"Undo an import, and bring back what it replaced."`
	Meters billMetersCommand `cmd:"" help:"List the meters of the cloud bills, the unknown ones first."`
	Map    billMapCommand    `cmd:"" help:"Say which model a cloud's meter stands for, in all bills."`
}

type billShowCommand struct {
	File         string `arg:"" help:"CSV or JSON, plain or gzipped. - is standard input."`
	JSON         bool   `help:"Print JSON."`
	billSpelling `embed:""`
}

func (c *billShowCommand) Run() error {
	file, err := c.read(c.File)
	if err != nil {
		return err
	}
	if file.Unfit != nil {
		file.Notes = append(file.Notes, fmt.Sprintf("It cannot be imported: %v.", file.Unfit))
	}
	if !c.JSON {
		return report.Bill(os.Stdout, filepath.Base(c.File), &file.Summary)
	}
	for _, note := range report.BillNotes(&file.Summary) {
		warn("%s: %s", c.File, note)
	}
	return json.NewEncoder(os.Stdout).Encode(file.Totals)
}

type billImportCommand struct {
	Files        []string `arg:"" name:"file" predictor:"file" help:"CSV or JSON, plain or gzipped. - is standard input."`
	Account      string   `placeholder:"NAME" help:"Keeps these apart from other bills of the same provider and days."`
	Parts        bool     `help:"The files are the parts of one export of a cloud, and add up."`
	Preview      bool     `help:"Only say what the files hold and would replace."`
	billSpelling `embed:""`
	app.Storage  `embed:""`
}

func (c *billImportCommand) Run(ctx context.Context) error {
	groups := slices.Collect(slices.Chunk(c.Files, 1))
	if c.Parts {
		groups = [][]string{c.Files}
	}
	var uploads []query.BillUpload
	for _, paths := range groups {
		file, err := c.read(paths...)
		if err == nil && file.Unfit != nil {
			err = fmt.Errorf("%s: %w", format.AndMore(paths), file.Unfit)
		}
		if err != nil {
			return badInput{fmt.Errorf("%w; nothing was imported", err)}
		}
		name := format.AndMore(append([]string{filepath.Base(paths[0])}, paths[1:]...))
		if i := slices.IndexFunc(uploads, func(u query.BillUpload) bool { return mayBeParts(u.File, file) }); i >= 0 {
			return badInput{fmt.Errorf("%s and %s share days: add --parts if they are parts of one export, or import one after the other", uploads[i].Name, name)}
		}
		uploads = append(uploads, query.BillUpload{Name: name, Account: strings.TrimSpace(c.Account), File: file})
	}
	return withDatabase(ctx, c.Storage, func(a *app.App) error {
		for _, upload := range uploads {
			if err := c.store(ctx, a, upload); err != nil {
				return err
			}
		}
		return nil
	})
}

// mayBeParts finds two files of which the second would replace the first, though they may have to add up.
func mayBeParts(a, b *bill.File) bool {
	_, replaces := (&bill.Import{Summary: b.Summary}).Replaces(&bill.Import{Summary: a.Summary})
	return replaces && a.Cloud && a.Format == b.Format
}

func (c *billImportCommand) store(ctx context.Context, a *app.App, upload query.BillUpload) error {
	preview, err := query.New(a.Store.Conn).PreviewUpload(ctx, upload)
	if err != nil {
		return err
	}
	if err := report.Bill(os.Stdout, preview.Name, &preview.Summary); err != nil {
		return err
	}
	if report.BillEffect(os.Stdout, preview); c.Preview {
		return nil
	}
	return saveBill(ctx, a, &preview.Import, upload.File.Lines)
}

func saveBill(ctx context.Context, a *app.App, imported *bill.Import, lines []bill.Line) error {
	err := a.Store.ImportBill(ctx, imported, lines)
	if err == nil {
		fmt.Printf("  Imported. To undo: retrylens bill undo %s\n", imported.ID)
	}
	return err
}

type billSyncCommand struct {
	app.AdminAPIs `embed:""`
	app.Storage   `embed:""`
}

func (c *billSyncCommand) Run(ctx context.Context) error {
	sync, err := c.NewSync()
	if err != nil {
		return badInput{err}
	}
	return withDatabase(ctx, c.Storage, func(a *app.App) error {
		saved := false
		sync.Save = func(ctx context.Context, imported *bill.Import, lines []bill.Line) error {
			saved = true
			return errors.Join(report.Bill(os.Stdout, imported.Name, &imported.Summary), saveBill(ctx, a, imported, lines))
		}
		err := sync.Once(ctx)
		if err == nil && !saved {
			fmt.Println("The providers report no usage and no cost for these days.")
		}
		return err
	})
}

type billListCommand struct {
	app.Storage `embed:""`
}

func (c *billListCommand) Run(ctx context.Context) error {
	return withDatabase(ctx, c.Storage, func(a *app.App) error {
		imports, err := query.New(a.Store.Conn).BillImports(ctx)
		if err != nil {
			return err
		}
		return report.BillImports(os.Stdout, imports)
	})
}

type billUndoCommand struct {
	ID          string `arg:"" help:"As bill list prints it."`
	app.Storage `embed:""`
}

func (c *billUndoCommand) Run(ctx context.Context) error {
	return withDatabase(ctx, c.Storage, func(a *app.App) error {
		imported, err := query.New(a.Store.Conn).BillImport(ctx, c.ID)
		if errors.Is(err, query.ErrNotFound) {
			return badInput{fmt.Errorf("there is no import %s (see retrylens bill list)", c.ID)}
		} else if err != nil {
			return err
		}
		if err = a.Store.UndoBills(ctx, c.ID); err == nil {
			fmt.Printf("Undid the import of %s.\n", report.Plain(imported.Name))
		}
		return err
	})
}
