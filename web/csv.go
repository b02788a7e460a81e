package web

import (
	"encoding/csv"
	"fmt"
	"mime"
	"strings"

	"github.com/labstack/echo/v4"
	"github.com/shopspring/decimal"

	"github.com/retrylens/retrylens/internal/run"
	"github.com/retrylens/retrylens/internal/scope"
	"github.com/retrylens/retrylens/internal/store"
)

// sendCSV streams a download. rows calls write once for each row.
func sendCSV(c echo.Context, filename string, header []string, rows func(write func(cells ...string) error) error) error {
	out := csv.NewWriter(download{c, filename, "text/csv; charset=utf-8"})
	write := func(cells ...string) error {
		safe := make([]string, len(cells))
		for i, cell := range cells {
			safe[i] = defuse(cell)
		}
		return out.Write(safe)
	}
	if err := write(header...); err != nil {
		return err
	}
	if err := rows(write); err != nil {
		return err
	}
	out.Flush()
	return out.Error()
}

// download sets its headers with the first bytes, so that an early failure is an error page.
type download struct {
	c                     echo.Context
	filename, contentType string
}

func (d download) Write(data []byte) (int, error) {
	response := d.c.Response()
	if !response.Committed {
		response.Header().Set(echo.HeaderContentType, d.contentType)
		response.Header().Set(echo.HeaderContentDisposition, mime.FormatMediaType("attachment", map[string]string{"filename": d.filename}))
	}
	return response.Write(data)
}

// defuse keeps a spreadsheet from running a cell as a formula. Numbers stay numbers.
func defuse(cell string) string {
	if strings.IndexAny(strings.TrimLeft(cell, " "), "=+-@\t\r\n＝＋－＠") != 0 {
		return cell
	}
	if _, err := decimal.NewFromString(cell); err == nil {
		return cell
	}
	return "'" + cell
}

// moneyCell is empty where a page says "unknown" or "unpriced", which is not $0.
func moneyCell(amount run.Amount) string {
	if amount.Unknown != "" {
		return ""
	}
	return amount.USD.String()
}

// tagColumns head the cells of tagCells: each dimension of a run's tags, and its labels as JSON.
func tagColumns() (names []string) {
	for _, d := range scope.Dimensions {
		if d.Key != scope.Service && d.Key != scope.User {
			names = append(names, d.Key)
		}
	}
	return append(names, "labels")
}

func tagCells(tags scope.Tags) []string {
	cells := tagColumns()
	for i, key := range cells {
		cells[i] = scope.Scope{Tags: tags}.Get(key)
	}
	if tags.Labels != "" {
		cells[len(cells)-1] = string(store.PlainJSON(tags.Labels))
	}
	return cells
}

// sendTable sends a row for each item. Cells that are missing at a row's end are empty.
func sendTable[T any](c echo.Context, filename string, header []string, items []T, cells func(*T) []any) error {
	return sendCSV(c, filename, header, func(write func(...string) error) error {
		for i := range items {
			row := make([]string, len(header))
			for column, value := range cells(&items[i]) {
				row[column] = fmt.Sprint(value)
			}
			if err := write(row...); err != nil {
				return err
			}
		}
		return nil
	})
}
