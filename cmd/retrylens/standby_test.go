package main

import (
	"net"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/retrylens/retrylens/internal/demo/scripted"
	"github.com/retrylens/retrylens/internal/store/engine/enginetest"
)

func (i *installation) freeAddress() string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	i.must(err)
	defer listener.Close()
	return listener.Addr().String()
}

func TestTheTapForwardsBeforeTheDatabaseIsThere(t *testing.T) {
	t.Parallel()
	i, provider := install(t), httptest.NewServer(&scripted.Provider{})
	defer provider.Close()
	w := i.wireTo(enginetest.DSN(t))
	w.Stop()
	pages, tap := i.freeAddress(), i.freeAddress()
	i.pages = "http://" + pages
	i.server = i.command("serve", "--clickhouse", w.dsn, "--listen", pages, "--tap-listen", tap, "--tap-upstream", "openai="+provider.URL)
	i.must(i.server.Start())
	defer i.stop()

	i.answers("/healthz", http.StatusOK)
	i.answers("/readyz", http.StatusServiceUnavailable)
	i.post("http://"+tap+"/openai/v1/chat/completions", "application/json", []byte(`{"model":"gpt-4.1","messages":[{"role":"user","content":"Hello"}]}`))

	w.mend()
	i.answers("/readyz", http.StatusOK)
	i.eventually("the request is stored", func() bool { return i.totals().ModelAttempts == 1 })
}
