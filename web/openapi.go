package web

import (
	"cmp"
	_ "embed"
	"net/http"

	"github.com/labstack/echo/v4"
	"go.yaml.in/yaml/v3"
)

//go:embed openapi.yaml
var openAPI []byte

func (s *server) showOpenAPI(c echo.Context) error {
	var document map[string]any
	if err := yaml.Unmarshal(openAPI, &document); err != nil {
		return err
	}
	document["servers"] = []map[string]string{{"url": cmp.Or(s.origin()+s.base(), "/")}}
	return c.JSON(http.StatusOK, document)
}
