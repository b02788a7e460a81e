// Package config reads the YAML file named by --config. Each section has a file of its own.
package config

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/retrylens/retrylens/internal/alert"
	"github.com/retrylens/retrylens/internal/audit/price"
	"github.com/retrylens/retrylens/internal/intake/scrub"
	"github.com/retrylens/retrylens/internal/run"
	"github.com/retrylens/retrylens/internal/scope"
)

// Config is what the file declares. The zero value declares nothing.
type Config struct {
	Prices  []price.Override
	Aliases map[string]string
	Tools   run.ToolTable
	// Triggers holds the budgets and the watches.
	Triggers []alert.Trigger
	// KeepAttributes names the attributes whose text is stored.
	KeepAttributes scrub.Keep
	// Naming holds, under each key, the attribute that gives a run its value.
	Naming scope.Scope
	// TraceURL leads to a trace in the tool that keeps its prompts.
	TraceURL run.TraceURL
}

// Load reads a file whole or not at all; an error names the line. An empty path gives the zero Config.
func Load(path string) (*Config, error) {
	if path == "" {
		return &Config{}, nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("config: %w", err)
	}
	defer file.Close()
	c, err := parse(file)
	if err != nil {
		return nil, fmt.Errorf("config %s: %w", path, err)
	}
	return c, nil
}

func parse(r io.Reader) (*Config, error) {
	c := &Config{}
	sections := fields{
		"prices":    prices(&c.Prices),
		"aliases":   aliases(&c.Aliases),
		"tools":     tools(&c.Tools),
		"budgets":   triggers(&c.Triggers, alert.BudgetExceeded),
		"watches":   triggers(&c.Triggers, ""),
		"scope":     naming(c),
		"trace_url": traceURL(&c.TraceURL),
		"keep_attributes": list(func(n *yaml.Node) error {
			c.KeepAttributes = append(c.KeepAttributes, "")
			return text(&c.KeepAttributes[len(c.KeepAttributes)-1])(n)
		}),
	}
	decoder := yaml.NewDecoder(r)
	for seen := false; ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return c, nil
		} else if err != nil {
			return nil, explain(err)
		}
		root := document.Content[0]
		if isEmpty(root) {
			continue
		}
		if seen {
			return nil, errorAt(root, "a second YAML document begins; remove the --- above it")
		}
		seen = true
		if err := sections.read(root); err != nil {
			return nil, err
		}
	}
}

// explain adds the usual causes to the parser's error for a character that it did not expect.
func explain(err error) error {
	if strings.Contains(err.Error(), "cannot start any token") {
		return fmt.Errorf("%w; indent with spaces and not tabs, and leave out any ``` lines", err)
	}
	return err
}
