// Command screenshot saves pages of a running server in light, dark and phone width.
//
//	go run ./e2e/screenshot /tmp/runs=http://127.0.0.1:8080/runs
//
// writes /tmp/runs-light.png, /tmp/runs-dark.png and /tmp/runs-phone.png.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/chromedp/chromedp"

	"github.com/retrylens/retrylens/e2e/browser"
)

func main() {
	if len(os.Args) < 2 {
		log.Fatal("usage: screenshot STEM=URL...")
	}
	if err := saveAll(os.Args[1:]); err != nil {
		log.Fatal(err)
	}
}

func saveAll(args []string) error {
	ctx, stop, err := browser.Start(context.Background())
	if err != nil {
		return err
	}
	defer stop()
	for _, arg := range args {
		stem, address, _ := strings.Cut(arg, "=")
		if err := chromedp.Do(ctx, chromedp.Navigate(address)); err != nil {
			return fmt.Errorf("%s: %w", arg, err)
		}
		for _, look := range browser.Looks {
			if err := look.Save(ctx, stem); err != nil {
				return fmt.Errorf("%s: %w", arg, err)
			}
		}
	}
	return nil
}
