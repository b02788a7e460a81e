package config

import (
	"go.yaml.in/yaml/v3"

	"github.com/retrylens/retrylens/internal/run"
)

func tools(into *run.ToolTable) reader {
	return func(n *yaml.Node) error {
		*into = run.ToolTable{}
		return eachPair(n, func(name, declaration *yaml.Node) error {
			var tool run.Tool
			err := fields{
				"effect":       oneOf(&tool.Effect, run.Read, run.Write, run.Undeclared),
				"timeout":      oneOf(&tool.Timeout, run.TimeoutUnknown, run.TimeoutNotApplied),
				"deduplicates": boolean(&tool.Deduplicates),
				"read_back":    text(&tool.ReadBack),
				"compensation": text(&tool.Compensation),
				"reference":    text(&tool.Reference),
				"optional":     boolean(&tool.Optional),
				"rejections": list(func(n *yaml.Node) error {
					tool.Rejections = append(tool.Rejections, "")
					return text(&tool.Rejections[len(tool.Rejections)-1])(n)
				}),
			}.read(declaration)
			(*into)[name.Value] = tool
			return err
		})
	}
}
