package web

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"

	"github.com/labstack/echo/v4"
	"github.com/tidwall/gjson"

	"github.com/retrylens/retrylens/internal/mcpserver"
)

// mcpPath only reads, although its requests are POSTs.
const mcpPath = "/mcp"

func (s *server) serveMCP(c echo.Context) error {
	outer := c.Request()
	mcpserver.Serve(c.Response(), outer, mcpserver.API{
		Pages: cmp.Or(s.origin(), c.Scheme()+"://"+outer.Host) + s.base(),
		Get: func(ctx context.Context, path string, params url.Values) ([]byte, error) {
			return askAPI(ctx, c.Echo(), outer, s.base()+"/api/v1"+path+"?"+params.Encode())
		},
	})
	return nil
}

// askAPI makes a GET within this process, as the sender of another request.
func askAPI(ctx context.Context, api http.Handler, as *http.Request, address string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, http.NoBody)
	if err != nil {
		return nil, err
	}
	request.Host, request.RemoteAddr, request.Header = as.Host, as.RemoteAddr, as.Header.Clone()
	answer := heldAnswer{header: http.Header{}}
	if api.ServeHTTP(&answer, request); answer.status != http.StatusOK {
		return nil, cmp.Or(ctx.Err(), errors.New(gjson.Get(answer.String(), "error").Str))
	}
	return answer.Bytes(), nil
}

type heldAnswer struct {
	bytes.Buffer
	header http.Header
	status int
}

func (a *heldAnswer) Header() http.Header    { return a.header }
func (a *heldAnswer) WriteHeader(status int) { a.status = status }
