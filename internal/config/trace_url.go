package config

import (
	"go.yaml.in/yaml/v3"

	"github.com/retrylens/retrylens/internal/run"
)

func traceURL(into *run.TraceURL) reader {
	return func(n *yaml.Node) error {
		if err := text((*string)(into))(n); err != nil {
			return err
		}
		if err := into.Check(); err != nil {
			return errorAt(n, "%v", err)
		}
		return nil
	}
}
