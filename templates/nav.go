package templates

import (
	"slices"
	"strings"
)

// section is an entry of the navigation.
type section struct {
	Name, Path string
}

var sections = []section{
	{"Overview", "/"},
	{"Runs", "/runs"},
	{"Findings", "/findings"},
	{"Costs", "/costs"},
	{"Releases", "/releases"},
	{"Cases", "/cases"},
	{"Breakers", "/breakers"},
	{"Tools", "/tools"},
	{"Bills", "/bills"},
	{"Alerts", "/alerts"},
	{"What if", "/what-if"},
	{"Setup", "/setup"},
}

func (s section) holds(path string) bool {
	return path == s.Path || s.Path != "/" && strings.HasPrefix(path, s.Path+"/")
}

// inSection reports whether the path is safe to link to. One such as //example.com leads to another site.
func (v *View) inSection() bool {
	return slices.ContainsFunc(sections, func(s section) bool { return s.holds(v.Path) })
}
