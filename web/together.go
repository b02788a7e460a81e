package web

import (
	"context"
	"fmt"
	"runtime/debug"

	"github.com/labstack/echo/v4"
	"golang.org/x/sync/errgroup"
)

// A load reads one part of a page.
type load = func(context.Context) error

// together runs loads side by side, and returns the first error. Handlers start no goroutine in
// any other way: the router recovers only its own, and a panic elsewhere would end the process.
func together(c echo.Context, loads ...load) error {
	group, ctx := errgroup.WithContext(c.Request().Context())
	for _, load := range loads {
		group.Go(func() (err error) {
			defer func() {
				if value := recover(); value != nil {
					err = fmt.Errorf("panic: %v\n%s", value, debug.Stack())
				}
			}()
			return load(ctx)
		})
	}
	return group.Wait()
}
