package templates

import (
	"context"
	"slices"
	"strings"
)

// section is an entry of the navigation.
type section struct {
	Name, Path string
}

// areas are the top bar, in the order of a newcomer's questions. The first section of each names it,
// and all of them stand in a second row while one is open.
var areas = [][]section{
	{{"Overview", "/"}},
	{{"Runs", "/runs"}, {"Breakers", "/breakers"}},
	{{"Findings", "/findings"}, {"Cases", "/cases"}, {"What if", "/what-if"}, {"Releases", "/releases"}},
	{{"Costs", "/costs"}, {"Bills", "/bills"}, {"Prices", "/prices"}},
	{{"Alerts", "/alerts"}, {"Stops", "/stops"}},
	{{"Setup", "/setup"}, {"Import", "/import"}, {"Tools", "/tools"}},
}

func (s section) holds(path string) bool {
	return path == s.Path || s.Path != "/" && strings.HasPrefix(path, s.Path+"/")
}

// inSection reports whether the path is safe to link to. One such as //example.com leads to another site.
func (v *View) inSection() bool {
	return slices.ContainsFunc(slices.Concat(areas...), func(s section) bool { return s.holds(v.Path) })
}

func (h head) under(ctx context.Context, s section) bool {
	return h.Section == s.Path || s.holds(ViewOf(ctx).Path)
}

func (h head) within(ctx context.Context, area []section) bool {
	return slices.ContainsFunc(area, func(s section) bool { return h.under(ctx, s) })
}
