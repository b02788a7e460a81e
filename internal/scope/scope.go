// Package scope says which runs a read, budget, mute or silence is about: those of a service, environment,
// version, team, user or label.
package scope

import (
	"fmt"
	"iter"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	// LabelPrefix makes a label's name a key.
	LabelPrefix = "label."
	// None is the value that picks the runs that have none.
	None = "(none)"
)

func dimensionOf(key string) *Dimension {
	if at := slices.IndexFunc(Dimensions, func(d Dimension) bool { return d.Key == key }); at >= 0 {
		return &Dimensions[at]
	}
	return nil
}

// IsKey reports whether key names a dimension or a label.
func IsKey(key string) bool {
	name, isLabel := strings.CutPrefix(key, LabelPrefix)
	return isLabel && name != "" || dimensionOf(key) != nil
}

// Title names a key in a form or at the head of a column.
func Title(key string) string {
	if d := dimensionOf(key); d != nil {
		return d.Title
	}
	return strings.TrimPrefix(key, LabelPrefix)
}

// Get returns the value under a key, or "".
func (s Scope) Get(key string) string {
	if d := dimensionOf(key); d != nil {
		return *d.field(&s)
	}
	return s.Labels.values().Get(strings.TrimPrefix(key, LabelPrefix))
}

// With returns the scope with one value changed. An empty value removes it.
func (s Scope) With(key, value string) Scope {
	if d := dimensionOf(key); d != nil {
		*d.field(&s) = value
	} else {
		s.Labels = s.Labels.with(strings.TrimPrefix(key, LabelPrefix), value)
	}
	return s
}

// All yields each key that has a value: dimensions in order, then labels by name.
func (s Scope) All() iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		for _, d := range Dimensions {
			if value := *d.field(&s); value != "" && !yield(d.Key, value) {
				return
			}
		}
		for name, value := range s.Labels.all() {
			if !yield(LabelPrefix+name, value) {
				return
			}
		}
	}
}

// Or returns the scope with the values of other where it has none.
func (s Scope) Or(other Scope) Scope {
	if s == (Scope{}) {
		return other
	}
	for key, value := range other.All() {
		if s.Get(key) == "" {
			s = s.With(key, value)
		}
	}
	return s
}

// Covers reports whether the scope picks all that lies in other, such as a run.
func (s Scope) Covers(other Scope) bool {
	if s == (Scope{}) {
		return true
	}
	for key, wanted := range s.All() {
		if value := other.Get(key); value != wanted && (wanted != None || value != "") {
			return false
		}
	}
	return true
}

// Overlaps reports whether some run could lie in both scopes.
func (s Scope) Overlaps(other Scope) bool {
	for key, wanted := range s.All() {
		if value := other.Get(key); value != "" && value != wanted {
			return false
		}
	}
	return true
}

// Of reads a scope from an address or a form, and leaves the other fields alone.
func Of(fields url.Values) (s Scope) {
	for key := range fields {
		if IsKey(key) {
			s = s.With(key, strings.TrimSpace(fields.Get(key)))
		}
	}
	return s
}

// Trimmed drops the spaces that were typed around values.
func (s Scope) Trimmed() Scope {
	for key, value := range s.All() {
		s = s.With(key, strings.TrimSpace(value))
	}
	return s
}

// Pairs lists keys and values in turn.
func (s Scope) Pairs() (pairs []string) {
	for key, value := range s.All() {
		pairs = append(pairs, key, value)
	}
	return pairs
}

// Words describes the scope, as in "support, environment staging, tenant acme". The whole is "".
func (s Scope) Words() string {
	var parts []string
	for key, value := range s.All() {
		name := strings.TrimPrefix(key, LabelPrefix)
		switch {
		case value == None:
			parts = append(parts, "no "+name)
		case key == Service:
			parts = append(parts, value)
		default:
			parts = append(parts, name+" "+value)
		}
	}
	return strings.Join(parts, ", ")
}

// longestValue allows for services and users, whose names no audit cuts.
const longestValue = 2000

// Check returns a key that is unfit to store or to filter by, and why.
func (s Scope) Check() (key, problem string) {
	labels := 0
	for key, value := range s.All() {
		name, isLabel := strings.CutPrefix(key, LabelPrefix)
		if isLabel {
			labels++
		}
		switch {
		case labels > MostLabels:
			return "labels", fmt.Sprintf("there can be at most %d", MostLabels)
		case name == "" || utf8.RuneCountInString(name) > LongestLabelName:
			return "labels", fmt.Sprintf("a name must have 1 to %d characters", LongestLabelName)
		case len(value) > longestValue:
			return key, fmt.Sprintf("the value is longer than %d bytes", longestValue)
		}
	}
	return "", ""
}
