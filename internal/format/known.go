package format

// Known writes a figure that may be absent.
func Known[T any](figure *T, write func(T) string, absent string) string {
	if figure == nil {
		return absent
	}
	return write(*figure)
}
