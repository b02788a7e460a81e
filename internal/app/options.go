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

	Settle       time.Duration `default:"2m" help:"How long to wait for a run's late evidence."`
	EvidenceDays int           `group:"Storage" default:"30" help:"Days to keep spans and log records after they arrive."`
	RunDays      int           `group:"Storage" default:"400" help:"Days to keep audited runs after they arrive."`

	AdminAPIs     `embed:""`
	BillSyncEvery time.Duration `group:"Bills" default:"1h" help:"How often to pull bills while an admin key is set; 0 for never."`
}

// OptionError is a flag that serve cannot start with.
type OptionError struct{ error }

func (a *App) checkTimes(context.Context) error {
	o := &a.Options
	// ClickHouse's DateTime ends in 2106, and a later expiry would wrap around into the past.
	const maxDays = 3650
	switch {
	case o.Settle < 0:
		return errors.New("--settle cannot be negative")
	case o.EvidenceDays < 1 || o.RunDays > maxDays:
		return errors.New("--evidence-days and --run-days must be from 1 to 3650")
	case o.RunDays < o.EvidenceDays:
		return errors.New("--run-days cannot be less than --evidence-days")
	}
	return nil
}
