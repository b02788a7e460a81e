package web

import (
	"cmp"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/retrylens/retrylens/internal/format"
	"github.com/retrylens/retrylens/internal/run"
	"github.com/retrylens/retrylens/internal/store"
	"github.com/retrylens/retrylens/templates"
)

const mostRejections = 100

// tidyTool drops blanks and defaults, so that a declaration that says nothing is the zero Tool.
func tidyTool(typed run.Tool) run.Tool {
	tool := typed
	for _, text := range []*string{&tool.ReadBack, &tool.Compensation, &tool.Reference} {
		*text = strings.TrimSpace(*text)
	}
	tool.Rejections = nil
	for _, text := range typed.Rejections {
		// An empty text would match every error.
		if text = strings.TrimSpace(text); text != "" {
			tool.Rejections = append(tool.Rejections, text)
		}
	}
	if tool.Effect == run.Undeclared {
		tool.Effect = ""
	}
	if tool.Timeout == run.TimeoutUnknown {
		tool.Timeout = ""
	}
	return tool
}

func checkTool(name string, tool run.Tool) error {
	texts := append([]string{tool.ReadBack, tool.Compensation, tool.Reference}, tool.Rejections...)
	switch {
	case !slices.Contains([]run.Effect{"", run.Read, run.Write}, tool.Effect):
		return failf(http.StatusBadRequest, "effect: %q is not one of read, write, undeclared.", tool.Effect)
	case tool.Timeout != "" && tool.Timeout != run.TimeoutNotApplied:
		return failf(http.StatusBadRequest, "timeout: %q is not one of unknown, not_applied.", tool.Timeout)
	case tool.ReadBack == name || tool.Compensation == name:
		return failf(http.StatusBadRequest, "A tool cannot be its own read-back or compensation.")
	case len(tool.Rejections) > mostRejections:
		return failf(http.StatusBadRequest, "rejections: give at most %d.", mostRejections)
	case slices.ContainsFunc(texts, func(text string) bool { return len(text) > longestFilter }):
		return failf(http.StatusBadRequest, "A text in a declaration has at most %d bytes.", longestFilter)
	}
	return nil
}

// declare returns how many runs will be audited again.
func (s *server) declare(c echo.Context, name string, typed run.Tool) (runs int, err error) {
	ctx, tool := c.Request().Context(), tidyTool(typed)
	err = s.inTurn(c, subject{"tool", name}, func() error {
		if err := cmp.Or(s.checkChanges(c, name), checkTool(name, tool)); err != nil {
			return err
		}
		if runs, err = s.Store.Declare(ctx, name, tool, author(c)); errors.Is(err, store.ErrDeclaredInConfig) {
			return failf(http.StatusConflict, "This tool is declared in the --config file, which wins. Change it there.")
		}
		return err
	})
	return runs, err
}

// checkChanges holds a form to the length of the history that it was shown, which the config file adds to as well.
func (s *server) checkChanges(c echo.Context, name string) error {
	if isAPI(c) {
		return nil
	}
	history, err := s.Reader.ToolHistory(c.Request().Context(), name)
	if err == nil && c.Request().PostForm.Get("changes") != strconv.Itoa(len(history)) {
		return failf(http.StatusConflict, "The declaration changed since you loaded this page. See its history below, and save again to replace it.")
	}
	return err
}

func (s *server) declareTool(c echo.Context) error {
	name, err := s.toolName(c)
	if err != nil {
		return err
	}
	fields, err := readForm(c)
	if err != nil {
		return err
	}
	tool := run.Tool{
		Effect: run.Effect(fields.Get("effect")), Timeout: run.TimeoutMeaning(fields.Get("timeout")),
		Deduplicates: fields.Has("deduplicates"), Optional: fields.Has("optional"),
		ReadBack: fields.Get("read_back"), Compensation: fields.Get("compensation"), Reference: fields.Get("reference"),
		Rejections: strings.Split(fields.Get("rejections"), "\n"),
	}
	runs, err := s.declare(c, name, tool)
	if err != nil {
		return err
	}
	return redirect(c, templates.Link(c.Request().Context(), "/tools"), "Saved. "+format.Plural(runs, "run")+" will be audited again.")
}

// apiDeclareTool serves PUT, and DELETE as a PUT that declares nothing.
func (s *server) apiDeclareTool(c echo.Context) error {
	name, err := s.toolName(c)
	var tool run.Tool
	if err == nil && c.Request().Method == http.MethodPut {
		err = readJSON(c, &tool)
	}
	if err != nil {
		return err
	}
	runs, err := s.declare(c, name, tool)
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, map[string]int{"reaudited_runs": runs})
}
