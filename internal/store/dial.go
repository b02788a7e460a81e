package store

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
)

// stalledWrite is how long ClickHouse may leave a write unread.
const stalledWrite = time.Minute

// dialer connects as the driver does, but no write waits for ever. The driver's Flush heeds no context.
func dialer(options *clickhouse.Options) func(context.Context, string) (net.Conn, error) {
	timeout, config := options.DialTimeout, options.TLS
	return func(ctx context.Context, address string) (net.Conn, error) {
		ctx, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
		if tcp, ok := conn.(*net.TCPConn); ok {
			conn = impatient{tcp}
		}
		if err != nil || config == nil {
			return conn, err
		}
		named := config.Clone()
		if named.ServerName == "" {
			named.ServerName, _, _ = net.SplitHostPort(address) // It was just dialled.
		}
		secure := tls.Client(conn, named)
		if err := secure.HandshakeContext(ctx); err != nil {
			return nil, errors.Join(err, conn.Close())
		}
		return secure, nil
	}
}

type impatient struct{ *net.TCPConn }

func (c impatient) Write(data []byte) (int, error) {
	// Closing leaves alone the deadlines that the driver sets.
	defer time.AfterFunc(stalledWrite, func() { _ = c.Close() }).Stop()
	return c.TCPConn.Write(data)
}
