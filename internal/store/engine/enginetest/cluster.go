package enginetest

import (
	"crypto/rand"
	"fmt"
	"net"
	"testing"

	"github.com/retrylens/retrylens/internal/store/engine"
)

// Cluster starts an engine for each shard of a cluster, and returns their addresses, which name it.
func Cluster(t testing.TB, shards int) (dsns []string) {
	t.Helper()
	for _, options := range Shards(t, shards) {
		dsns = append(dsns, ShardDSN(Start(t, options)))
	}
	return dsns
}

// ShardDSN is the address of a shard, which names its cluster.
func ShardDSN(e *engine.Engine) string { return e.DSN("default") + "?cluster=test" }

// Shards returns what to Start each shard of a cluster with, also after it was closed.
func Shards(t testing.TB, shards int) (options []engine.Options) {
	t.Helper()
	password, members := rand.Text(), ""
	// Each port is held until all are chosen.
	listeners := make([]net.Listener, shards)
	port := func(shard int) int { return listeners[shard].Addr().(*net.TCPAddr).Port }
	for shard := range listeners {
		var err error
		if listeners[shard], err = new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0"); err != nil {
			t.Fatal(err)
		}
		members += fmt.Sprintf("<shard><replica><host>127.0.0.1</host><port>%d</port><user>app</user><password>%s</password></replica></shard>",
			port(shard), password)
	}
	for shard, listener := range listeners {
		_ = listener.Close()
		options = append(options, engine.Options{
			Dir: t.TempDir(), Port: port(shard), Password: password, ServerConfig: "<remote_servers><test>" + members + "</test></remote_servers>",
		})
	}
	return options
}
