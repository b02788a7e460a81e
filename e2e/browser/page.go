package browser

import (
	"context"
	"errors"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

// Page is a browser tab whose methods fail the test. Selectors are CSS.
type Page struct {
	t    *testing.T
	ctx  context.Context
	base string
}

// Open opens a window on the server at base. It skips the test where there is no Chromium,
// except in CI. A script error or a breach of the content security policy fails the test.
func Open(t *testing.T, base string) *Page {
	t.Helper()
	ctx, stop, err := newWindow()
	if errors.Is(err, errNoChromium) && os.Getenv("CI") == "" {
		t.Skip(err)
	}
	if err != nil {
		t.Fatal(err)
	}
	messages := chromedp.Console(ctx)
	var watching sync.WaitGroup
	watching.Go(func() {
		for message, err := range messages {
			if err != nil {
				return
			}
			if message.IsException() || message.Source == "security" {
				t.Errorf("the browser reports: %s", message)
			}
		}
	})
	t.Cleanup(func() { stop(); watching.Wait() })
	return &Page{t, ctx, base}
}

// Run performs any chromedp action.
func Run[T any](p *Page, action chromedp.Action[T]) T {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.ctx, patience)
	defer cancel()
	result, err := chromedp.Run(ctx, action)
	p.check(err)
	return result
}

func (p *Page) check(err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatal(err)
	}
}

// Visit loads a path of the server.
func (p *Page) Visit(path string) {
	p.t.Helper()
	Run(p, chromedp.Navigate(p.base+path))
}

// Click clicks an element once it is visible.
func (p *Page) Click(selector string) {
	p.t.Helper()
	Run(p, chromedp.Click(chromedp.CSS(selector)))
}

// Follow clicks a link or a form's button, and waits for the next page.
func (p *Page) Follow(selector string) {
	p.t.Helper()
	p.leaveBy(chromedp.Click(chromedp.CSS(selector)))
}

func (p *Page) leaveBy(action chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.ctx, patience)
	defer cancel()
	_, err := chromedp.RunResponse(ctx, action)
	p.check(err)
}

// Press types keys into whatever has the focus.
func (p *Page) Press(keys string) {
	p.t.Helper()
	Run(p, chromedp.KeyEvent(keys))
}

// Submit presses Enter, and waits for the next page.
func (p *Page) Submit() {
	p.t.Helper()
	p.leaveBy(chromedp.KeyEvent(kb.Enter))
}

// Set gives a value to an input, a text area or a select.
func (p *Page) Set(selector, value string) {
	p.t.Helper()
	Run(p, chromedp.SetValue(chromedp.CSS(selector), value))
}

// Text waits for an element and returns its visible text, with each run of white space as one space.
func (p *Page) Text(selector string) string {
	p.t.Helper()
	return strings.Join(strings.Fields(Run(p, chromedp.Text(chromedp.CSS(selector), chromedp.NodeVisible))), " ")
}

// Expect waits for an element and checks that its text holds each of the wanted texts.
func (p *Page) Expect(selector string, wanted ...string) {
	p.t.Helper()
	text := p.Text(selector)
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			p.t.Errorf("%s of %s lacks %q:\n%s", selector, p.Address(), want, text)
		}
	}
}

// Count returns how many elements match now.
func (p *Page) Count(selector string) int {
	p.t.Helper()
	return len(Run(p, chromedp.Nodes(chromedp.CSSAll(selector), chromedp.AtLeast(0))))
}

// Address is the path and query of the open page.
func (p *Page) Address() string {
	p.t.Helper()
	return strings.TrimPrefix(Run(p, chromedp.Location()), p.base)
}
