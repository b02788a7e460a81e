package scope

import (
	"maps"
	"slices"
	"strings"

	"github.com/retrylens/retrylens/internal/evidence"
)

// LabelAttribute and a name make the attribute that holds that label.
const LabelAttribute = "retrylens.label."

// A source is what an attribute holds. Of two for one key, the lower rank wins.
type source struct {
	key       string
	rank      int
	ofService bool
}

var usualSources = func() map[string]source {
	sources := map[string]source{}
	for _, d := range Dimensions {
		for i, attribute := range d.Attributes {
			sources[attribute] = source{d.Key, 1 + i, d.ofService}
		}
	}
	return sources
}()

// Attributes lists those that hold a dimension.
func Attributes() []string { return slices.Sorted(maps.Keys(usualSources)) }

// AttributeOf returns the first attribute that holds a dimension, or "".
func AttributeOf(key string) string {
	if d := dimensionOf(key); d != nil && len(d.Attributes) > 0 {
		return d.Attributes[0]
	}
	return ""
}

// Finder works out a run's scope from its records.
type Finder struct {
	service string
	named   []namedSource
	found   map[string]sighting
	// resource is the last that was read. Records share them.
	resource evidence.Attrs
}

type namedSource struct {
	attribute string
	source
}

type sighting struct {
	value string
	rank  int
}

// NewFinder begins on a run of service. The values of naming are attributes, which outrank the usual ones.
func NewFinder(service string, naming Scope) *Finder {
	f := &Finder{service: service}
	for key, attribute := range naming.All() {
		d := dimensionOf(key)
		f.named = append(f.named, namedSource{attribute, source{key: key, ofService: d != nil && d.ofService}})
	}
	return f
}

// Read takes in a record. Of two that disagree, the one that was read first wins.
func (f *Finder) Read(record *evidence.Record) {
	own := record.Origin.Service == f.service
	f.read(record.Attrs, own)
	if resource := record.Origin.Resource; len(resource) > 0 && (len(f.resource) == 0 || &f.resource[0] != &resource[0]) {
		f.resource = resource
		f.read(resource, own)
	}
}

func (f *Finder) read(attrs evidence.Attrs, own bool) {
	for _, attr := range attrs {
		for _, named := range f.named {
			if named.attribute == attr.Key {
				f.note(named.source, attr.Value, own)
			}
		}
		if usual, ok := usualSources[attr.Key]; ok {
			f.note(usual, attr.Value, own)
		} else if name, ok := strings.CutPrefix(attr.Key, LabelAttribute); ok && name != "" {
			f.note(source{key: LabelPrefix + name, rank: 1}, attr.Value, own)
		}
	}
}

func (f *Finder) note(from source, value string, own bool) {
	value = strings.TrimSpace(value)
	if before, seen := f.found[from.key]; value == "" || from.ofService && !own || seen && before.rank <= from.rank {
		return
	}
	if f.found == nil {
		f.found = map[string]sighting{}
	}
	f.found[from.key] = sighting{value, from.rank}
}

// Scope returns what was found, and whether a limit dropped or shortened any of it.
// Labels that the config names are the last to go, and otherwise the first by name stay.
func (f *Finder) Scope() (s Scope, cut bool) {
	s.Service = f.service
	keys := slices.Sorted(maps.Keys(f.found))
	slices.SortStableFunc(keys, func(a, b string) int { return f.found[a].rank - f.found[b].rank })
	labels := 0
	for _, key := range keys {
		value := f.found[key].value
		if name, isLabel := strings.CutPrefix(key, LabelPrefix); isLabel {
			if labels == MostLabels || len([]rune(name)) > LongestLabelName {
				cut = true
				continue
			}
			labels++
		}
		// A user's id stays whole, so that erasing it finds its runs and no others.
		if letters := []rune(value); len(letters) > LongestTag && key != User {
			value, cut = string(letters[:LongestTag]), true
		}
		s = s.With(key, value)
	}
	return s, cut
}

// UserOf returns the user that one record names.
func UserOf(record *evidence.Record) string {
	attributes := dimensionOf(User).Attributes
	if user := record.Attrs.First(attributes...); user != "" {
		return user
	}
	return record.Origin.Resource.First(attributes...)
}
