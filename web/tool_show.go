package web

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/retrylens/retrylens/query"
	"github.com/retrylens/retrylens/templates"
)

// toolName is in the path of an API route. A page has it in the query, as a browser would tidy a name such as "..".
func (s *server) toolName(c echo.Context) (string, error) {
	name := c.QueryParam("name")
	if isAPI(c) {
		// Echo routes by the raw path where there is one, and then leaves its parameters escaped.
		if name = c.Param("name"); c.Request().URL.RawPath != "" {
			name, _ = url.PathUnescape(name) // net/http has accepted the path
		}
	}
	if tidy := strings.TrimSpace(name); tidy != name && len(name) <= longestFilter {
		// The spaces are a slip, unless telemetry or a declaration has them too.
		tools, err := s.Reader.Tools(unscoped(c), query.Range{}, name)
		if err != nil {
			return "", err
		}
		if tools[0].Calls == 0 && tools[0].Declaration == nil {
			name = tidy
		}
	}
	if name == "" || len(name) > longestFilter {
		return "", failf(http.StatusBadRequest, "name: give the tool's name, of at most %d bytes.", longestFilter)
	}
	return name, nil
}

func (s *server) loadTool(c echo.Context) (data templates.ToolData, err error) {
	name, err := s.toolName(c)
	if err != nil {
		return data, err
	}
	tools, err := s.Reader.Tools(c.Request().Context(), timeRange(c), name)
	if err != nil {
		return data, err
	}
	data.Tool = tools[0]
	data.History, err = s.Reader.ToolHistory(c.Request().Context(), name)
	return data, err
}

func (s *server) showTool(c echo.Context) error {
	data, err := s.loadTool(c)
	if err != nil {
		return err
	}
	names, err := s.Reader.Names(c.Request().Context(), timeRange(c))
	if err != nil {
		return err
	}
	data.Others = names.Tools
	return render(c, templates.Tool(data))
}

func (s *server) apiTool(c echo.Context) error {
	name, _ := s.toolName(c) // loadTool refuses a bad one
	if err := s.tag(c, subject{"tool", name}); err != nil {
		return err
	}
	data, err := s.loadTool(c)
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, struct {
		*query.Tool
		History []query.ToolChange `json:"history"`
	}{data.Tool, data.History})
}
