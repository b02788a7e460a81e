package format

// Known writes a figure that may be absent.
func Known[T any](figure *T, write func(T) string, absent string) string {
	if figure == nil {
		return absent
	}
	return write(*figure)
}

// AndMore names the first of some things, and counts the others.
func AndMore(names []string) string {
	if len(names) == 1 {
		return names[0]
	}
	return names[0] + " and " + Count(len(names)-1) + " more"
}
