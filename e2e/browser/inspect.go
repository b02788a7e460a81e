package browser

import (
	_ "embed"
	"fmt"
	"os"
	"path/filepath"

	"github.com/chromedp/chromedp"
)

//go:embed axe.min.js
var axe string

// axeFaults runs only the rules whose violations are serious or critical, and of them those that a look picks.
const axeFaults = `axe.run({resultTypes: ["violations"], selectors: false, preload: false, runOnly: axe._audit.rules
	.filter(({id, impact, enabled, tags}) => enabled && !tags.some((tag) => axe._audit.tagExclude.includes(tag)) && !["minor", "moderate"].includes(impact) && %s)
	.map(({id}) => id)}).then(({violations}) => violations
	.map((v) => v.help + ": " + v.nodes.slice(0, 3).map((node) => node.html.slice(0, 200)).join(" ")))`

// axeRules spares each look the checks that another has made: dark changes only colours, and a phone none.
var axeRules = map[Look]string{light: `true`, dark: `id === "color-contrast"`, phone: `id !== "color-contrast"`}

const layoutFaults = `[
	...(document.documentElement.scrollWidth > innerWidth ? ["the page scrolls sideways"] : []),
	...[...document.querySelectorAll(innerWidth > 720 ? ".narrow" : ".wide")].filter((part) => part.checkVisibility())
		.slice(0, 1).map((part) => part.textContent + " is meant for another width"),
	...[...document.querySelectorAll(".tile .value, .chart text, .part .num")].filter((figure) => {
		const inner = figure.getBoundingClientRect(), outer = figure.closest(".tile, .card").getBoundingClientRect();
		const width = figure instanceof SVGElement ? inner.width : figure.scrollWidth;
		return width > 0 && (inner.left < outer.left || inner.left + width > outer.right);
	}).map((figure) => figure.textContent + " leaves its box"),
]`

// Inspect checks the open page in every look for serious axe-core violations, and its layout.
// If RETRYLENS_TEST_SCREENSHOTS names a folder, it saves each look there under name.
func (p *Page) Inspect(name string) {
	p.t.Helper()
	Run(p, chromedp.Evaluate[bool](axe+"\n;true"))
	p.inEachLook(name, Looks, func(look Look) []string {
		return Run(p, chromedp.Evaluate[[]string](fmt.Sprintf(axeFaults, axeRules[look]), chromedp.EvalAwaitPromise))
	})
}

// InspectLayout is Inspect without the dark look and without axe-core, which is slow on a long page.
func (p *Page) InspectLayout(name string) {
	p.t.Helper()
	p.inEachLook(name, []Look{light, phone}, func(Look) []string { return nil })
}

func (p *Page) inEachLook(name string, looks []Look, moreFaults func(Look) []string) {
	p.t.Helper()
	for _, look := range looks {
		p.check(look.apply(p.ctx))
		for _, fault := range append(Run(p, chromedp.Evaluate[[]string](layoutFaults)), moreFaults(look)...) {
			p.t.Errorf("%s, %s: %s", name, look.name, fault)
		}
		if dir := os.Getenv("RETRYLENS_TEST_SCREENSHOTS"); dir != "" {
			p.check(look.Save(p.ctx, filepath.Join(dir, name)))
		}
	}
	p.check(light.apply(p.ctx))
}
