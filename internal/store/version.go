package store

import (
	"context"
	"errors"
	"fmt"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
	"github.com/ClickHouse/clickhouse-go/v2/lib/proto"
)

// oldestServer is also the oldest that the driver supports.
var oldestServer = proto.Version{Major: 25, Minor: 8}

// checkVersion goes by the handshake, since an old server fails any query on a setting that it lacks.
func checkVersion(ctx context.Context, conn driver.Conn) error {
	var server *driver.ServerVersion
	err := conn.Ping(ctx)
	if err == nil {
		server, err = conn.ServerVersion()
	}
	needed := fmt.Sprintf("retrylens needs %d.%d or later", oldestServer.Major, oldestServer.Minor)
	switch {
	case errors.Is(err, clickhouse.ErrUnsupportedServerRevision):
		return fmt.Errorf("the server is too old to state its version; %s", needed)
	case err == nil && !proto.CheckMinVersion(oldestServer, server.Version):
		return fmt.Errorf("the server has version %s; %s", server.Version, needed)
	}
	return err
}
