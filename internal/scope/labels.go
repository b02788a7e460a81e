package scope

import (
	"encoding/json"
	"iter"
	"maps"
	"net/url"
	"slices"
)

// The limits on a run's labels. Lengths are in characters.
const (
	MostLabels       = 16
	LongestLabelName = 64
	LongestTag       = 200
)

// Labels are names with values. They are held as a sorted query string, so that scopes can be compared with ==.
type Labels string

func (l Labels) values() url.Values {
	values, _ := url.ParseQuery(string(l)) // Only Encode makes them.
	return values
}

func (l Labels) with(name, value string) Labels {
	values := l.values()
	if values.Set(name, value); value == "" {
		values.Del(name)
	}
	return Labels(values.Encode())
}

func (l Labels) all() iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		if l == "" {
			return
		}
		values := l.values()
		for _, name := range slices.Sorted(maps.Keys(values)) {
			if !yield(name, values.Get(name)) {
				return
			}
		}
	}
}

// MarshalJSON writes an object.
func (l Labels) MarshalJSON() ([]byte, error) { return json.Marshal(maps.Collect(l.all())) }

// UnmarshalJSON reads an object of strings.
func (l *Labels) UnmarshalJSON(data []byte) error {
	var object map[string]string
	err := json.Unmarshal(data, &object)
	values := url.Values{}
	for name, value := range object {
		if value != "" {
			values.Set(name, value)
		}
	}
	*l = Labels(values.Encode())
	return err
}
