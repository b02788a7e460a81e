package web

import (
	"bytes"
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/labstack/echo/v4"

	"github.com/retrylens/retrylens/internal/scope"
	"github.com/retrylens/retrylens/templates"
)

// ignoredHeader names the ignored parameters in an answer that has no room for them, such as a CSV file.
const ignoredHeader = "Retrylens-Ignored"

// heeding notes which parameters a handler reads, so that the answer can name the others.
type heeding struct {
	echo.Context
	read sync.Map
}

func nameIgnored(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		h := &heeding{Context: c}
		c.Response().Before(func() {
			if ignored := h.ignored(); len(ignored) > 0 && c.Request().Method == http.MethodGet && c.Response().Status == http.StatusOK {
				for i := range ignored {
					ignored[i] = url.QueryEscape(ignored[i])
				}
				c.Response().Header().Set(ignoredHeader, strings.Join(ignored, ", "))
			}
		})
		return next(h)
	}
}

func (h *heeding) QueryParam(name string) string {
	h.read.Store(name, true)
	return h.Context.QueryParam(name)
}

func (h *heeding) QueryParams() url.Values {
	for name := range h.Context.QueryParams() {
		h.read.Store(name, true)
	}
	return h.Context.QueryParams()
}

func (h *heeding) ignored() (names []string) {
	const mostNamed, longestName = 20, 100
	for name := range h.Context.QueryParams() {
		_, read := h.read.Load(name)
		if !read && !templates.IsTimeParam(name) && (!scope.IsKey(name) || !scope.Applied(h.Request().Context())) {
			names = append(names, strings.ToValidUTF8(name[:min(len(name), longestName)], ""))
		}
	}
	slices.Sort(names)
	return names[:min(len(names), mostNamed)]
}

// JSON adds the ignored parameters to an answer.
func (h *heeding) JSON(status int, answer any) error {
	ignored := h.ignored()
	if len(ignored) == 0 {
		return h.Context.JSON(status, answer)
	}
	var object map[string]json.RawMessage
	text, err := json.Marshal(answer)
	if err != nil || !bytes.HasPrefix(text, []byte("{")) || json.Unmarshal(text, &object) != nil {
		return h.Context.JSON(status, answer)
	}
	object["ignored"], _ = json.Marshal(ignored) // Strings always encode.
	return h.Context.JSON(status, object)
}

// ignoredBy lists what a page's handler has not read.
func ignoredBy(c echo.Context) []string {
	if h, ok := c.(*heeding); ok && c.Request().Method == http.MethodGet {
		return h.ignored()
	}
	return nil
}
