// Package browser drives pages in headless Chromium, for tests and screenshots.
//
// It is not meant for import: in this module, only package guard is.
package browser

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"sync"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
)

// patience bounds each step. It is long, as a test must pass on a loaded machine.
const patience = 90 * time.Second

var errNoChromium = errors.New("no Chromium: put chromium on PATH, or name one in RETRYLENS_TEST_CHROMIUM")

// Look is a way to see a page.
type Look struct {
	name, scheme  string
	width, height int64
}

var (
	light = Look{"light", "light", 1440, 900}
	dark  = Look{"dark", "dark", 1440, 900}
	phone = Look{"phone", "light", 390, 800}
)

// Looks are those in which every page must work.
var Looks = []Look{light, dark, phone}

// Start starts Chromium. The context is a chromedp context, and stop ends the browser.
func Start(parent context.Context) (ctx context.Context, stop func(), err error) {
	path, err := exec.LookPath(cmp.Or(os.Getenv("RETRYLENS_TEST_CHROMIUM"), "chromium"))
	if err != nil {
		return nil, nil, errNoChromium
	}
	// chromedp turns the sandbox off by itself when it runs as root.
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("hide-scrollbars", true), chromedp.WSURLReadTimeout(patience))
	ctx, stopProcess := chromedp.NewExecAllocator(parent, options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	stop = func() { closeTab(); stopProcess() }
	if err := light.apply(ctx); err != nil {
		stop()
		return nil, nil, fmt.Errorf("start Chromium: %w", err)
	}
	return ctx, stop, nil
}

// shared is the one browser of a package's tests, while Share runs them.
var shared func() (context.Context, error)

// Share runs a package's tests with one Chromium among them, started on first use, and returns their exit code.
func Share(run func() int) int {
	stop := func() {}
	shared = sync.OnceValues(func() (context.Context, error) {
		ctx, end, err := Start(context.Background())
		if err == nil {
			stop = end
		}
		return ctx, err
	})
	defer func() { stop() }()
	return run()
}

// newWindow has cookies of its own, and keeps the keyboard's focus while other windows are open.
func newWindow() (ctx context.Context, stop func(), err error) {
	if shared == nil {
		return Start(context.Background())
	}
	if ctx, err = shared(); err != nil {
		return nil, nil, err
	}
	ctx, stop = chromedp.NewContext(ctx, chromedp.WithNewBrowserContext())
	if err = light.apply(ctx); err == nil {
		_, err = chromedp.Call(ctx, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: true})
	}
	return ctx, stop, err
}

func (l Look) apply(ctx context.Context) error {
	if err := chromedp.Do(ctx, chromedp.EmulateViewport(l.width, l.height)); err != nil {
		return err
	}
	_, err := chromedp.Call(ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: l.scheme}},
	})
	return err
}

// Save writes the whole of the open page, in one look, to stem-NAME.png.
func (l Look) Save(ctx context.Context, stem string) error {
	if err := l.apply(ctx); err != nil {
		return err
	}
	if _, err := chromedp.Run(ctx, chromedp.Evaluate[bool]("document.fonts.ready.then(() => true)", chromedp.EvalAwaitPromise)); err != nil {
		return err
	}
	png, err := chromedp.Run(ctx, chromedp.FullScreenshot(100))
	if err != nil {
		return err
	}
	return os.WriteFile(stem+"-"+l.name+".png", png, 0o600) //nolint:gosec // the caller chooses where
}
