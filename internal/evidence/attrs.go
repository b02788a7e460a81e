package evidence

// Attr is an attribute under the name it was sent with. Numbers and booleans are written
// as text, arrays and maps as JSON.
type Attr struct {
	Key, Value string
}

// Attrs is a record's attributes, in the order they were sent.
type Attrs []Attr

// Get returns the value of key, or "".
func (a Attrs) Get(key string) string {
	for i := range a {
		if a[i].Key == key {
			return a[i].Value
		}
	}
	return ""
}

// First returns the first value that is not empty, trying keys in order.
func (a Attrs) First(keys ...string) string {
	for _, key := range keys {
		if value := a.Get(key); value != "" {
			return value
		}
	}
	return ""
}

// Set replaces the value of key, or appends it.
func (a *Attrs) Set(key, value string) {
	for i := range *a {
		if (*a)[i].Key == key {
			(*a)[i].Value = value
			return
		}
	}
	*a = append(*a, Attr{key, value})
}
