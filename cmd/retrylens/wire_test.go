package main

import (
	"fmt"
	"net/url"
	"strings"

	toxiproxy "github.com/Shopify/toxiproxy/v2"
	"github.com/rs/zerolog"
)

// wire is a faulty network in front of ClickHouse. Each change puts a new proxy on the same port,
// since toxiproxy can deadlock when the toxics of a connection change while it closes.
type wire struct {
	*toxiproxy.Proxy
	i   *installation
	dsn string
}

func (i *installation) wireTo(dsn string) *wire {
	i.t.Helper()
	address, err := url.Parse(dsn)
	i.must(err)
	w := &wire{Proxy: newProxy("127.0.0.1:0", address.Host), i: i}
	i.must(w.Start())
	i.t.Cleanup(func() { w.Stop() })
	address.Host = w.Listen
	w.dsn = address.String()
	return w
}

func newProxy(listen, upstream string) *toxiproxy.Proxy {
	return toxiproxy.NewProxy(toxiproxy.NewServer(toxiproxy.NewMetricsContainer(nil), zerolog.Nop()), "clickhouse", listen, upstream)
}

func (w *wire) poison(toxic, stream, attributes string) {
	w.i.t.Helper()
	next := newProxy(w.Listen, w.Upstream)
	_, err := next.Toxics.AddToxicJson(strings.NewReader(fmt.Sprintf(`{"type":%q,"stream":%q,"attributes":{%s}}`, toxic, stream, attributes)))
	w.i.must(err)
	w.changeTo(next)
}

func (w *wire) mend() {
	w.i.t.Helper()
	w.changeTo(newProxy(w.Listen, w.Upstream))
}

func (w *wire) changeTo(next *toxiproxy.Proxy) {
	w.i.t.Helper()
	w.Stop()
	w.Proxy = next
	w.i.must(w.Start())
}
