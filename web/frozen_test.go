package web

import (
	"io"
	"net"
	"net/http"
	"net/url"
	"sync/atomic"
	"testing"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/retrylens/retrylens/internal/store"
	"github.com/retrylens/retrylens/internal/store/engine/enginetest"
	"github.com/retrylens/retrylens/query"
)

// freezable drops what is written to it while frozen.
type freezable struct {
	io.Writer
	frozen *atomic.Bool
}

func (f freezable) Write(data []byte) (int, error) {
	if f.frozen.Load() {
		return len(data), nil
	}
	return f.Writer.Write(data)
}

// relay stands in front of a database, and returns its own address.
func relay(t *testing.T, dsn string, frozen *atomic.Bool) string {
	address, _ := url.Parse(dsn)
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	behind := address.Host
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			if server, err := new(net.Dialer).DialContext(t.Context(), "tcp", behind); err == nil {
				for from, to := range map[net.Conn]net.Conn{client: server, server: client} {
					go func() {
						_, _ = io.Copy(freezable{to, frozen}, from)
						_ = to.Close()
					}()
				}
			}
		}
	}()
	address.Host = listener.Addr().String()
	return address.String()
}

func TestAPageGivesUpOnAFrozenClickHouseAndASlowOneDoesNot(t *testing.T) {
	if pingAfter+pingTimeout >= 30*time.Second {
		t.Errorf("a page waits for %s", pingAfter+pingTimeout)
	}
	defer func(after, timeout time.Duration) { pingAfter, pingTimeout = after, timeout }(pingAfter, pingTimeout)
	var frozen atomic.Bool
	db, err := store.Open(t.Context(), relay(t, enginetest.DSN(t), &frozen))
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	s := bareSite(t, Config{Reader: query.New(db.Conn), Store: db})
	s.GET("/slow", func(c echo.Context) error { return db.Conn.Exec(c.Request().Context(), "SELECT sleep(0.2)") })

	pingAfter = 20 * time.Millisecond
	s.get("/slow", http.StatusOK)

	pingTimeout = 100 * time.Millisecond
	frozen.Store(true)
	s.get("/", http.StatusServiceUnavailable, "<html", "ClickHouse has stopped answering")
	s.get("/api/v1/totals", http.StatusServiceUnavailable, `{"error":"ClickHouse has stopped answering`)
}
