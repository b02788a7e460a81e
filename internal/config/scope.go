package config

import (
	"maps"

	"go.yaml.in/yaml/v3"

	"github.com/retrylens/retrylens/internal/scope"
)

// withScope adds the keys of a scope to others.
func withScope(into *scope.Scope, others fields) fields {
	set := func(key string) reader {
		return func(n *yaml.Node) error {
			var value string
			err := text(&value)(n)
			*into = into.With(key, value)
			return err
		}
	}
	keys := fields{"labels": func(n *yaml.Node) error {
		return eachPair(n, func(name, value *yaml.Node) error { return set(scope.LabelPrefix + name.Value)(value) })
	}}
	for _, d := range scope.Dimensions {
		keys[d.Key] = set(d.Key)
	}
	maps.Copy(keys, others)
	return keys
}

// naming reads which attribute holds each part of a run's scope. Its text is then kept at ingest.
func naming(c *Config) reader {
	return func(n *yaml.Node) error {
		keys := withScope(&c.Naming, nil)
		delete(keys, scope.Service)
		if err := keys.read(n); err != nil {
			return err
		}
		for _, attribute := range c.Naming.All() {
			c.KeepAttributes = append(c.KeepAttributes, attribute)
		}
		if key, problem := c.Naming.Check(); problem != "" {
			return errorAt(keyOf(n, key), "%s: %s", key, problem)
		}
		return nil
	}
}
