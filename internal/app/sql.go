package app

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"strings"

	"github.com/ClickHouse/clickhouse-go/v2"

	"github.com/retrylens/retrylens/internal/access"
	"github.com/retrylens/retrylens/internal/sqlread"
	"github.com/retrylens/retrylens/internal/store/engine"
)

// SQLOptions holds the flags of the read-only port.
type SQLOptions struct {
	SQLListen   string `group:"SQL" name:"sql-listen" placeholder:"ADDRESS" help:"Open ClickHouse's HTTP interface here, for the views alone, such as 127.0.0.1:8123."`
	SQLPassword string `group:"SQL" name:"sql-password" placeholder:"PASSWORD" help:"Password of the user viewer at that port."`
}

func (a *App) checkSQL(context.Context) error {
	o := &a.Options
	o.SQLPassword = strings.TrimSpace(o.SQLPassword)
	switch _, _, err := net.SplitHostPort(o.SQLListen); {
	case o.SQLListen == "":
		return nil
	case err != nil:
		return fmt.Errorf("--sql-listen %q: expected host:port, such as 127.0.0.1:8123", o.SQLListen)
	case o.ClickHouse != "":
		return errors.New("--sql-listen is for the built-in ClickHouse; on your own server, grant a user SELECT on the views")
	case o.SQLPassword == "":
		return errors.New("--sql-listen needs --sql-password; make one with: openssl rand -hex 32")
	case o.SQLPassword == o.Token || o.SQLPassword == o.IngestToken:
		return errors.New("--sql-password must differ from --token and --ingest-token, or it would open what they do")
	case !access.IsLoopback(hostOf(o.SQLListen)) && o.TLSCert == "":
		a.log.Warn("the SQL password crosses the network in the clear, unless a proxy adds TLS; see --tls-cert", "listener", o.SQLListen)
	}
	return nil
}

func (a *App) startSQL(ctx context.Context) error {
	if a.Options.SQLListen == "" {
		return nil
	}
	reader, login, err := a.openReader(ctx)
	if err != nil {
		return err
	}
	a.onClose(reader.Close)
	port := sqlread.NewPort(sqlread.PortOptions{Reader: reader, Engine: &url.URL{Host: a.engineHTTP, User: login}, Password: a.Options.SQLPassword})
	a.Addresses.SQL, err = a.listen(ctx, endpoint{flag: "--sql-listen", address: a.Options.SQLListen, handler: port, readTimeout: uploadTimeout})
	return err
}

func (a *App) openReader(ctx context.Context) (*sqlread.Reader, *url.Userinfo, error) {
	dsn, err := engine.AsReader(a.dsn)
	if err != nil {
		return nil, nil, err
	}
	reader, err := sqlread.Open(ctx, dsn.String())
	return reader, dsn.User, err
}

// WriteSQL runs a query that only reads, and writes its rows as tab-separated lines.
func (a *App) WriteSQL(ctx context.Context, w io.Writer, query string, header bool) error {
	if a.Options.ClickHouse != "" {
		rows, err := a.Store.Conn.Query(clickhouse.Context(ctx, clickhouse.WithSettings(clickhouse.Settings{"readonly": 1})), query)
		if err != nil {
			return err
		}
		return sqlread.WriteTable(w, rows, header)
	}
	reader, _, err := a.openReader(ctx)
	if err != nil {
		return err
	}
	defer reader.Close()
	rows, err := reader.Query(ctx, query)
	if err != nil {
		return err
	}
	return sqlread.WriteTable(w, rows, header)
}
