// Command bench measures retrylens against the OpenTelemetry Collector and prints Markdown
// tables. scripts/bench builds and runs it; docs/reference/performance.md has the method.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/alecthomas/kong"

	"github.com/retrylens/retrylens/internal/store/engine"
)

type bench struct {
	Scenarios []string      `arg:"" optional:"" enum:"ingest,dense,prompts,steady,long,phoenix,pages,soak" help:"Any of ${enum}. Without one, all but the soak."`
	Spans     int           `default:"1000000" help:"Spans of the ingest scenario. The other loads are in proportion."`
	Steady    time.Duration `default:"1m" help:"How long each trickle of the steady scenario lasts."`
	Soak      time.Duration `default:"30m" help:"How long the soak lasts."`
	Retrylens string        `required:"" type:"existingfile" help:"The retrylens binary."`
	Collector string        `type:"existingfile" help:"The collector binary. Without it, only retrylens is measured."`
	Phoenix   string        `type:"existingfile" help:"Arize Phoenix's command, from pip install arize-phoenix. Its gRPC port opens on every address."`
}

func main() {
	engine.RunIfChild()
	var b bench
	command := kong.Parse(&b)
	command.FatalIfErrorf(b.run())
}

func (b *bench) run() error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	scenarios := map[string]func(context.Context) error{
		"ingest": b.ingest, "dense": b.dense, "prompts": b.prompts, "steady": b.steady,
		"long": b.longRun, "soak": b.soak, "phoenix": b.phoenix, "pages": b.pages,
	}
	if len(b.Scenarios) == 0 {
		b.Scenarios = []string{"ingest", "dense", "prompts", "steady", "long", "phoenix", "pages"}
	}
	for _, name := range b.Scenarios {
		fmt.Printf("\n## %s\n", name)
		if err := scenarios[name](ctx); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

func table(header string) {
	fmt.Printf("\n| %s |\n|%s\n", header, strings.Repeat("---|", strings.Count(header, "|")+1))
}

func row(format string, args ...any) { fmt.Printf("| "+format+" |\n", args...) }
