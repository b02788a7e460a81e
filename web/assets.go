package web

import (
	"bytes"
	"embed"
	"io/fs"
	"net/http"
	"path"
	"strconv"
	"sync"
	"time"

	"github.com/labstack/echo/v4"
	"github.com/zeebo/xxh3"
)

//go:embed static
var static embed.FS

// bundled joins the files that match pattern, so that each part of the product keeps its own.
func bundled(pattern string) []byte {
	names, _ := fs.Glob(static, pattern) // fails only on a malformed pattern
	var all []byte
	for _, name := range names {
		content, _ := static.ReadFile(name) // embedded, and just listed
		all = append(all, content...)
	}
	return all
}

var bundles = sync.OnceValue(func() map[string][]byte {
	return map[string][]byte{"app.css": bundled("static/css/*.css"), "app.js": bundled("static/js/*.js")}
})

var assetVersion = sync.OnceValue(func() string {
	return strconv.FormatUint(xxh3.Hash(append(bundled("static/*/*"), bundled("static/*.*")...)), 36)
})

func serveAsset(c echo.Context) error {
	name := c.Param("*")
	content, ok := bundles()[name]
	if !ok {
		var err error
		if content, err = static.ReadFile("static/" + name); err != nil {
			return echo.ErrNotFound
		}
	}
	header := c.Response().Header()
	header.Set("ETag", strconv.Quote(assetVersion()))
	header.Set(echo.HeaderCacheControl, "max-age=86400")
	http.ServeContent(c.Response(), c.Request(), path.Base(name), time.Time{}, bytes.NewReader(content))
	return nil
}
