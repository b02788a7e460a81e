package evidence

import (
	"slices"
	"strings"
)

// HoldsAny reports whether text holds one of parts.
func HoldsAny(text string, parts []string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}
