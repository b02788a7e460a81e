// Package words looks for any of several texts in another.
package words

import (
	"slices"
	"strings"
)

// AnyIn reports whether text holds one of parts.
func AnyIn(text string, parts []string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}
