package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/retrylens/retrylens/internal/app"
	"github.com/retrylens/retrylens/internal/bill"
	"github.com/retrylens/retrylens/internal/bill/export"
	"github.com/retrylens/retrylens/internal/bill/sheet"
	"github.com/retrylens/retrylens/internal/report"
	"github.com/retrylens/retrylens/query"
)

type billCommand struct {
	Show   billShowCommand   `cmd:"" help:"Print the totals of a provider's usage or cost export, with no database."`
	Import billImportCommand `cmd:"" help:"Store exports. Each replaces what earlier ones said of the same days."`
	Sync   billSyncCommand   `cmd:"" help:"Pull usage and costs from OpenAI's and Anthropic's admin APIs."`
	List   billListCommand   `cmd:"" help:"List the imports."`
	Undo   billUndoCommand   `cmd:"" help:"Undo an import, and bring back what it replaced."`
}

type billSpelling struct {
	Dates   string `placeholder:"ORDER" help:"day-first or month-first, where the file does not show which."`
	Decimal string `placeholder:"MARK" help:"point or comma, where the file does not show which."`
}

func (s billSpelling) read(path string) (*bill.File, error) {
	input := os.Stdin
	if path != "-" {
		var err error
		if input, err = os.Open(path); err != nil {
			return nil, badInput{err}
		}
		defer input.Close()
	}
	file, err := export.Read(input, sheet.Options(s))
	if err != nil {
		return nil, badInput{fmt.Errorf("%s: %w", path, err)}
	}
	return file, nil
}

type billShowCommand struct {
	File         string `arg:"" help:"CSV or JSON, up to 64 MiB. - is standard input."`
	JSON         bool   `help:"Print JSON."`
	billSpelling `embed:""`
}

func (c *billShowCommand) Run() error {
	file, err := c.read(c.File)
	if err != nil {
		return err
	}
	if !c.JSON {
		return report.Bill(os.Stdout, filepath.Base(c.File), &file.Summary)
	}
	for _, note := range file.Notes {
		warn("%s: %s", c.File, note)
	}
	return json.NewEncoder(os.Stdout).Encode(file.Totals)
}

type billImportCommand struct {
	Files        []string `arg:"" name:"file" predictor:"file" help:"CSV or JSON, up to 64 MiB each. - is standard input."`
	Account      string   `placeholder:"NAME" help:"Keeps these apart from other bills of the same provider and days."`
	Preview      bool     `help:"Only say what the files hold and would replace."`
	billSpelling `embed:""`
	app.Storage  `embed:""`
}

func (c *billImportCommand) Run(ctx context.Context) error {
	files := make([]*bill.File, len(c.Files))
	for i, path := range c.Files {
		var err error
		if files[i], err = c.read(path); err == nil && len(files[i].Series) == 0 {
			err = fmt.Errorf("%s: %w", path, export.ErrNoFigures)
		}
		if err != nil {
			return badInput{fmt.Errorf("%w; nothing was imported", err)}
		}
	}
	return withDatabase(ctx, c.Storage, func(a *app.App) error {
		for i, file := range files {
			imported := bill.Import{Name: filepath.Base(c.Files[i]), Account: strings.TrimSpace(c.Account), Summary: file.Summary}
			if err := c.store(ctx, a, &imported, file.Lines); err != nil {
				return err
			}
		}
		return nil
	})
}

func (c *billImportCommand) store(ctx context.Context, a *app.App, imported *bill.Import, lines []bill.Line) error {
	preview, err := query.New(a.Store.Conn).PreviewBill(ctx, *imported)
	if err != nil {
		return err
	}
	if err := report.Bill(os.Stdout, imported.Name, &imported.Summary); err != nil {
		return err
	}
	for _, replaced := range preview.Replaces {
		if imported.Grain != bill.Buckets {
			fmt.Printf("  Calls that %s also lists count once.\n", report.Plain(replaced.Name))
			continue
		}
		fmt.Printf("  Replaces %s for %s.\n", report.Plain(replaced.Name), replaced.Words())
	}
	if c.Preview {
		return nil
	}
	return saveBill(ctx, a, imported, lines)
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
