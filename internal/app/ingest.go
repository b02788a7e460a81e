package app

import (
	"context"
	"net/http"
	"time"

	"github.com/retrylens/retrylens/ingest"
)

// uploadTimeout is how long an export may take to arrive.
const uploadTimeout = time.Minute

func (a *App) startIngest(ctx context.Context) (err error) {
	a.Writer = ingest.NewWriter(a.Store, a.Auditor.Committed, a.log)
	a.onClose(func() error {
		a.Writer.Close()
		return nil
	})
	receiver := ingest.NewReceiver(a.Writer, a.Options.IngestToken)
	receiver.Keep(a.Config.KeepAttributes)
	receiver.Register(a.metrics)
	a.Addresses.OTLPHTTP, err = a.listen(ctx, endpoint{
		flag: "--otlp-http", address: a.Options.OTLPHTTP, handler: a.besideIngest(receiver), readTimeout: uploadTimeout,
	})
	if err != nil {
		return err
	}
	a.Addresses.OTLPGRPC, err = a.listen(ctx, endpoint{
		flag: "--otlp-grpc", address: a.Options.OTLPGRPC, handler: http.HandlerFunc(receiver.ServeGRPC), readTimeout: uploadTimeout, http2: true,
	})
	return err
}
