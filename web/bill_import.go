package web

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/retrylens/retrylens/internal/bill"
	"github.com/retrylens/retrylens/internal/bill/export"
	"github.com/retrylens/retrylens/internal/bill/sheet"
	"github.com/retrylens/retrylens/query"
	"github.com/retrylens/retrylens/templates"
)

const (
	// billBodyLimit leaves room for a form's other fields. The reader holds the file to its own limit.
	billBodyLimit = export.MaxSize + 64<<10
	longestName   = 200
)

// readBill reads a bill from a form's field "file" or from the whole body, and stores nothing.
func (s *server) readBill(c echo.Context) (*query.BillPreview, []bill.Line, error) {
	request, param := c.Request(), c.QueryParam
	name, body := param("name"), io.Reader(request.Body)
	if strings.HasPrefix(request.Header.Get(echo.HeaderContentType), echo.MIMEMultipartForm) {
		if err := request.ParseMultipartForm(billBodyLimit); err != nil {
			return nil, nil, bodyError(err)
		}
		upload, header, err := request.FormFile("file")
		if err != nil {
			return nil, nil, failf(http.StatusBadRequest, "Choose a file.")
		}
		defer upload.Close()
		name, body, param = cmp.Or(name, header.Filename), upload, request.FormValue
	}
	account := strings.TrimSpace(param("account"))
	if len(name) > longestName || len(account) > longestName {
		return nil, nil, failf(http.StatusBadRequest, "A file's name and its account can have %d bytes each.", longestName)
	}
	file, err := export.Read(body, sheet.Options{Dates: param("dates"), Decimal: param("decimal")})
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge || errors.Is(err, export.ErrTooLarge) {
		return nil, nil, &http.MaxBytesError{Limit: export.MaxSize}
	}
	if err == nil && len(file.Series) == 0 {
		err = export.ErrNoFigures
	}
	if err != nil {
		return nil, nil, failf(http.StatusUnprocessableEntity, "%s was not imported: %v.", cmp.Or(name, "The file"), err)
	}
	preview, err := s.Reader.PreviewBill(request.Context(),
		bill.Import{Name: cmp.Or(name, file.Title), Account: account, Summary: file.Summary})
	return preview, file.Lines, err
}

func (s *server) previewBill(c echo.Context) error {
	preview, _, err := s.readBill(c)
	if err != nil {
		return err
	}
	return renderFragment(c, "Preview", templates.BillPreview(preview))
}

func (s *server) importBill(c echo.Context) error {
	ctx := c.Request().Context()
	preview, lines, err := s.readBill(c)
	if err != nil {
		return err
	}
	if err := s.Store.ImportBill(ctx, &preview.Import, lines); err != nil {
		return err
	}
	return redirect(c, templates.BillsLink(ctx, preview.Period), fmt.Sprintf("Imported %s.", preview.Name))
}

func (s *server) apiImportBill(c echo.Context) error {
	onlyPreview := c.QueryParam("preview")
	if !slices.Contains([]string{"", "true", "false"}, onlyPreview) {
		return failf(http.StatusBadRequest, "preview: %q is not true or false.", onlyPreview)
	}
	preview, lines, err := s.readBill(c)
	if err != nil {
		return err
	}
	if onlyPreview == "true" {
		return c.JSON(http.StatusOK, preview)
	}
	if err := s.Store.ImportBill(c.Request().Context(), &preview.Import, lines); err != nil {
		return err
	}
	return c.JSON(http.StatusCreated, preview)
}

func (s *server) listBillImports(c echo.Context) error {
	imports, err := s.Reader.BillImports(c.Request().Context())
	if err != nil {
		return err
	}
	if isAPI(c) {
		return c.JSON(http.StatusOK, map[string]any{"imports": imports})
	}
	return render(c, templates.BillImports(imports))
}

func (s *server) undoBillImport(c echo.Context) error {
	ctx := c.Request().Context()
	imported, err := s.Reader.BillImport(ctx, c.Param("id"))
	if errors.Is(err, query.ErrNotFound) {
		return failf(http.StatusNotFound, "There is no such import. It may have been undone already.")
	} else if err != nil {
		return err
	}
	if err := s.Store.UndoBills(ctx, imported.ID); err != nil {
		return err
	}
	if isAPI(c) {
		return c.JSON(http.StatusOK, imported)
	}
	return redirect(c, templates.Link(ctx, "/bills/imports"), fmt.Sprintf("Undid the import of %s.", imported.Name))
}
