package price

import (
	"slices"
	"strings"

	"github.com/dlclark/regexp2"
)

// matcher is the list's rule for a name. One field is set.
type matcher struct {
	Or, And          []*matcher
	Equals, Contains folded
	StartsWith       folded `json:"starts_with"`
	EndsWith         folded `json:"ends_with"`
	// Regex needs look-ahead, which package regexp lacks.
	Regex *regexp2.Regexp
}

// folded is text read in lower case.
type folded string

// UnmarshalText implements encoding.TextUnmarshaler.
func (f *folded) UnmarshalText(text []byte) error {
	*f = folded(strings.ToLower(string(text)))
	return nil
}

// matches takes a name in lower case. A nil matcher matches nothing.
func (m *matcher) matches(name string) bool {
	switch {
	case m == nil:
		return false
	case m.Or != nil:
		return slices.ContainsFunc(m.Or, func(m *matcher) bool { return m.matches(name) })
	case m.And != nil:
		return !slices.ContainsFunc(m.And, func(m *matcher) bool { return !m.matches(name) })
	case m.Equals != "":
		return name == string(m.Equals)
	case m.Contains != "":
		return strings.Contains(name, string(m.Contains))
	case m.StartsWith != "":
		return strings.HasPrefix(name, string(m.StartsWith))
	case m.EndsWith != "":
		return strings.HasSuffix(name, string(m.EndsWith))
	case m.Regex != nil:
		found, _ := m.Regex.MatchString(name) // It fails only on a timeout, and none is set.
		return found
	}
	return false
}
