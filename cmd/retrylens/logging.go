package main

import (
	"log/slog"
	"os"
)

type logFlags struct {
	LogFormat string     `group:"Logs" enum:"text,json" default:"text" help:"Format of the log on standard error: text or json."`
	LogLevel  slog.Level `group:"Logs" default:"info" placeholder:"LEVEL" help:"Least level to log: debug, info, warn or error."`
}

func (f *logFlags) logger() *slog.Logger {
	options := &slog.HandlerOptions{Level: f.LogLevel}
	if f.LogFormat == "json" {
		return slog.New(slog.NewJSONHandler(os.Stderr, options))
	}
	return slog.New(slog.NewTextHandler(os.Stderr, options))
}

func logsJSON() bool {
	_, is := slog.Default().Handler().(*slog.JSONHandler)
	return is
}
