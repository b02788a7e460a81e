package app

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"time"
)

// Storage holds the flags of every command that opens the database.
type Storage struct {
	DataDir       string `group:"Storage" placeholder:"DIR" help:"Folder of the built-in ClickHouse (default: ~/.local/share/retrylens)."`
	ClickHouse    string `group:"Storage" name:"clickhouse" placeholder:"DSN" help:"Use this server instead, as clickhouse://user:password@host:9000/database."`
	EngineLibrary string `group:"Storage" placeholder:"FILE" help:"Path of libchdb.so, instead of fetching it."`
	Fsync         bool   `group:"Storage" help:"Make the built-in ClickHouse wait for the disk, so that a power cut loses nothing acknowledged."`
	Config        string `placeholder:"FILE" help:"YAML file with prices, the tool table, budgets and watches."`

	Log *slog.Logger `kong:"-"`
	// Progress shows the first fetch of the engine.
	Progress io.Writer `kong:"-"`
}

// Options holds the flags of serve.
type Options struct {
	Storage `embed:""`

	Listen   string `group:"Network" default:"127.0.0.1:8080" help:"Address of the pages and the API."`
	OTLPHTTP string `group:"Network" name:"otlp-http" default:"127.0.0.1:4318" help:"Address of OTLP over HTTP."`
	OTLPGRPC string `group:"Network" name:"otlp-grpc" default:"127.0.0.1:4317" help:"Address of OTLP over gRPC."`

	Access     `embed:""`
	TapOptions `embed:""`
	Alerting   `embed:""`
	SQLOptions `embed:""`

	Settle time.Duration `default:"2m" help:"How long to wait for a run's late evidence."`

	RetentionOptions `embed:""`

	AdminAPIs     `embed:""`
	BillSyncEvery time.Duration `group:"Bills" default:"1h" help:"How often to pull bills while an admin key is set; 0 for never."`
}

// OptionError is a flag that serve cannot start with.
type OptionError struct{ error }

func (a *App) checkSettle(context.Context) error {
	if a.Options.Settle < 0 {
		return errors.New("--settle cannot be negative")
	}
	return nil
}
