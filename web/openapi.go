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
	paths, _ := document["paths"].(map[string]any)
	for _, item := range paths {
		operations, _ := item.(map[string]any)
		addParameter(operations, "idempotency_key", "post", "put", "delete")
		if operations["put"] != nil {
			addParameter(operations, "if_match", "put", "delete")
		}
	}
	return c.JSON(http.StatusOK, document)
}

func addParameter(operations map[string]any, name string, methods ...string) {
	for _, method := range methods {
		if operation, ok := operations[method].(map[string]any); ok {
			parameters, _ := operation["parameters"].([]any)
			operation["parameters"] = append(parameters, map[string]string{"$ref": "#/components/parameters/" + name})
		}
	}
}
