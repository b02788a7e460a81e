package web

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/retrylens/retrylens/internal/bill"
	"github.com/retrylens/retrylens/internal/bill/export"
	"github.com/retrylens/retrylens/internal/bill/sheet"
	"github.com/retrylens/retrylens/internal/format"
	"github.com/retrylens/retrylens/query"
	"github.com/retrylens/retrylens/templates"
)

const (
	// billBodyLimit leaves room for a form's other fields. The reader holds each file to its own limit.
	billBodyLimit = sheet.MaxStreamed + 64<<10
	longestName   = 200
)

// uploadOptions can stand in the address or in the form.
var uploadOptions = []string{"account", "dates", "decimal", "rate"}

// upload is what a request holds of a bill. Its files are read as they arrive, and never kept.
type upload struct {
	fields url.Values
	names  []string
	parts  export.Parts
}

// name is the one to store and show, or "" for a body that has none.
func (u *upload) name() string {
	if name := u.fields.Get("name"); name != "" || len(u.names) == 0 {
		return name
	}
	return format.AndMore(u.names)
}

// readForm returns what is wrong with a file apart from what is wrong with the request.
func (u *upload) readForm(request *http.Request) (refusal, err error) {
	form, err := request.MultipartReader()
	for err == nil {
		part, err := form.NextPart()
		switch {
		case err != nil && refusal != nil:
			return refusal, nil
		case errors.Is(err, io.EOF) && len(u.names) == 0:
			return nil, failf(http.StatusBadRequest, "Choose a file.")
		case errors.Is(err, io.EOF):
			return nil, nil
		case err != nil:
			return nil, bodyError(err)
		case part.FormName() == "file" && part.FileName() != "" && refusal == nil:
			u.names = append(u.names, part.FileName())
			// The rest is still read: a browser shows no answer before it has sent all, and the form gets its fields back.
			if refusal = u.parts.Add(part); refusal != nil {
				u.names = u.names[len(u.names)-1:]
			}
		case slices.Contains(uploadOptions, part.FormName()) && !u.fields.Has(part.FormName()):
			value, _ := io.ReadAll(io.LimitReader(part, longestName+1)) // an error shows at the next part
			u.fields.Set(part.FormName(), string(value))
		}
	}
	return nil, bodyError(err)
}

// formAdvice names the fields of the import form.
var formAdvice = map[error]string{
	sheet.ErrDates:   `choose "Day first" or "Month first" under Dates`,
	sheet.ErrDecimal: `choose "Point" or "Comma" under Decimal mark`,
	sheet.ErrRate:    "enter what one unit is worth in US dollars under Exchange rate",
}

// readBill reads a bill from a form's field "file" or from the whole body, and stores nothing.
func (s *server) readBill(c echo.Context) (*query.BillPreview, []bill.Line, error) {
	request, u := c.Request(), upload{fields: c.QueryParams()}
	for _, name := range append([]string{"name"}, uploadOptions...) {
		if value := c.QueryParam(name); value != "" {
			u.fields.Set(name, value)
		}
	}
	request.PostForm = u.fields // for a refused form to show
	var refusal, err error
	if !strings.HasPrefix(request.Header.Get(echo.HeaderContentType), echo.MIMEMultipartForm) {
		refusal = u.parts.Add(request.Body)
	} else if refusal, err = u.readForm(request); err != nil {
		return nil, nil, err
	}
	name, account := u.name(), strings.TrimSpace(u.fields.Get("account"))
	if len(name) > longestName || len(account) > longestName {
		return nil, nil, failf(http.StatusBadRequest, "A file's name and its account can have %d bytes each.", longestName)
	}
	var file *bill.File
	if refusal == nil {
		file, refusal = u.parts.Finish(sheet.Options{Dates: u.fields.Get("dates"), Decimal: u.fields.Get("decimal"), Rate: u.fields.Get("rate")})
	}
	if refusal == nil {
		refusal = file.Unfit
	}
	if refusal != nil {
		return nil, nil, refuseBill(c, name, refusal)
	}
	preview, err := s.Reader.PreviewUpload(request.Context(), query.BillUpload{Name: cmp.Or(name, file.Title), Account: account, File: file})
	return preview, file.Lines, err
}

func refuseBill(c echo.Context, name string, cause error) error {
	if _, tooLarge := errors.AsType[*http.MaxBytesError](cause); tooLarge {
		return cause
	}
	status, words := http.StatusUnprocessableEntity, cause.Error()
	if errors.Is(cause, sheet.ErrTooLarge) {
		status = http.StatusRequestEntityTooLarge
	}
	if !isAPI(c) {
		words = sheet.Reword(cause, formAdvice)
	}
	return failf(status, "%s was not imported: %s.", cmp.Or(name, "The file"), words)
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
	link, message := templates.BillsLink(ctx, preview.Period), fmt.Sprintf("Imported %s.", preview.Name)
	// The button can be pressed before the preview has come.
	if preview.BeforeUSD != nil && !preview.BeforeUSD.IsZero() {
		message += fmt.Sprintf(" Billed for its days went from %s to %s.", format.Money(*preview.BeforeUSD), format.Money(*preview.AfterUSD))
	}
	if len(preview.OtherAccounts) > 0 {
		message += " The same days also stand under another account, and both count."
	}
	return redirect(c, link, message)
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
