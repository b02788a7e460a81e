package store_test

import (
	"net"
	"strings"
	"testing"

	"github.com/ClickHouse/ch-go/proto"

	"github.com/retrylens/retrylens/internal/store"
)

// greeter stands for an old server: it answers the handshake, and all that follows with a pong.
func greeter(t *testing.T, hello proto.ServerHello) string {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		defer conn.Close()
		var answer proto.Buffer
		hello.EncodeAware(&answer, hello.Revision)
		for {
			if _, err := conn.Read(make([]byte, 4096)); err != nil {
				return
			}
			_, _ = conn.Write(answer.Buf)
			answer.Buf = []byte{byte(proto.ServerCodePong)}
		}
	}()
	return "clickhouse://" + listener.Addr().String()
}

func TestAnOldServerIsRefusedByItsVersion(t *testing.T) {
	for want, hello := range map[string]proto.ServerHello{
		"the server has version 25.3.6; retrylens needs 25.8 or later":  {Major: 25, Minor: 3, Patch: 6, Revision: 54412},
		"the server has version 24.12.1; retrylens needs 25.8 or later": {Major: 24, Minor: 12, Patch: 1, Revision: 54412},
		"too old to state its version; retrylens needs 25.8 or later":   {Major: 1, Minor: 1, Revision: 54000},
	} {
		hello.Timezone = "UTC"
		if _, err := store.Open(t.Context(), greeter(t, hello)); err == nil || !strings.HasSuffix(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
