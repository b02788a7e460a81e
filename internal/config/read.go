package config

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// reader stores a node's value, or says on which line it is wrong.
type reader func(*yaml.Node) error

// fields holds the keys that a mapping may have.
type fields map[string]reader

func errorAt(n *yaml.Node, format string, args ...any) error {
	return fmt.Errorf("line %d: %s", n.Line, fmt.Sprintf(format, args...))
}

func isEmpty(n *yaml.Node) bool { return n.ShortTag() == "!!null" }

func followAlias(n *yaml.Node) *yaml.Node { return cmp.Or(n.Alias, n) }

// read takes a key with no value as absent.
func (f fields) read(n *yaml.Node, required ...string) error {
	given := map[string]bool{}
	err := eachPair(n, func(key, value *yaml.Node) error {
		read, known := f[key.Value]
		if !known {
			return errorAt(key, "unknown key %q; the keys here are %s", key.Value, strings.Join(slices.Sorted(maps.Keys(f)), ", "))
		}
		if isEmpty(value) {
			return nil
		}
		given[key.Value] = true
		return read(value)
	})
	if err != nil {
		return err
	}
	for _, key := range required {
		if !given[key] {
			return errorAt(n, "%s is missing", key)
		}
	}
	return nil
}

// eachPair visits a mapping's entries, merged ones (<<) included, in order of line.
func eachPair(n *yaml.Node, visit func(key, value *yaml.Node) error) error {
	if n.Kind != yaml.MappingNode && !isEmpty(n) {
		return errorAt(n, `expected "key: value" lines`)
	}
	var values map[string]yaml.Node
	if err := n.Decode(&values); err != nil {
		return err
	}
	var keys []*yaml.Node
	for name, value := range values {
		key := &yaml.Node{Value: name, Line: value.Line}
		for pair := range slices.Chunk(n.Content, 2) {
			if pair[0].Value == name {
				key = pair[0]
			}
		}
		keys = append(keys, key)
	}
	slices.SortFunc(keys, func(a, b *yaml.Node) int { return cmp.Or(a.Line-b.Line, a.Column-b.Column) })
	for _, key := range keys {
		if err := visit(key, followAlias(new(values[key.Value]))); err != nil {
			return err
		}
	}
	return nil
}

func list(item reader) reader {
	return func(n *yaml.Node) error {
		if n.Kind != yaml.SequenceNode {
			return errorAt(n, `expected a list, each item starting with "- "`)
		}
		for _, child := range n.Content {
			if err := item(followAlias(child)); err != nil {
				return err
			}
		}
		return nil
	}
}

// scalar reads one value with parse. Expected describes the values that parse accepts.
func scalar[T any](into *T, expected string, parse func(string) (T, bool)) reader {
	return func(n *yaml.Node) error {
		if n.Kind != yaml.ScalarNode || isEmpty(n) {
			return errorAt(n, "expected %s", expected)
		}
		value, ok := parse(strings.TrimSpace(n.Value))
		if !ok {
			return errorAt(n, "expected %s, not %q", expected, n.Value)
		}
		*into = value
		return nil
	}
}

func text(into *string) reader {
	return scalar(into, "some text", func(s string) (string, bool) { return s, s != "" })
}

func boolean(into *bool) reader {
	return scalar(into, "true or false", func(s string) (value, ok bool) {
		err := yaml.Unmarshal([]byte(strings.ToLower(s)), &value)
		return value, err == nil
	})
}

func oneOf[T ~string](into *T, choices ...T) reader {
	return scalar(into, fmt.Sprintf("one of %v", choices), func(s string) (T, bool) {
		choice := T(strings.ToLower(s))
		return choice, slices.Contains(choices, choice)
	})
}
