package app

import (
	"context"
	"time"

	"github.com/retrylens/retrylens/ingest"
)

func (a *App) startIngest(ctx context.Context) (err error) {
	a.Writer = ingest.NewWriter(a.Store, a.Auditor.Committed, a.log)
	a.onClose(func() error {
		a.Writer.Close()
		return nil
	})
	receiver := ingest.NewReceiver(a.Writer, a.Options.IngestToken)
	receiver.Register(a.metrics)
	a.Addresses.OTLPHTTP, err = a.serveHTTP(ctx, "--otlp-http", a.Options.OTLPHTTP, receiver, time.Minute)
	if err != nil {
		return err
	}

	listener, err := a.listen(ctx, "--otlp-grpc", a.Options.OTLPGRPC, "h2")
	if err != nil {
		return err
	}
	a.Addresses.OTLPGRPC = listener.Addr().String()
	server := receiver.GRPCServer()
	go func() { a.reportStop("--otlp-grpc", server.Serve(listener)) }()
	a.onClose(func() error {
		defer time.AfterFunc(stopGrace, server.Stop).Stop()
		server.GracefulStop()
		return nil
	})
	return nil
}
