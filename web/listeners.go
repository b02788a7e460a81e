package web

import (
	"net"
	"net/netip"

	"github.com/labstack/echo/v4"

	"github.com/retrylens/retrylens/internal/snippet"
	"github.com/retrylens/retrylens/templates"
)

func (s *server) ingestAddresses(c echo.Context) templates.Ingest {
	return templates.Ingest{URL: listenerURL(c, s.OTLPHTTP), GRPC: reachable(c, s.OTLPGRPC), NeedsToken: s.IngestNeedsToken}
}

func (s *server) tapAccess(c echo.Context) snippet.Tap {
	return snippet.Tap{URL: listenerURL(c, s.TapAddress), Upstreams: s.TapUpstreams, NeedsToken: s.TapNeedsToken}
}

func listenerURL(c echo.Context, address string) string {
	if c.IsTLS() { // all listeners share one certificate
		return "https://" + reachable(c, address)
	}
	return "http://" + reachable(c, address)
}

// reachable names a listener on every interface by the name that led here.
func reachable(c echo.Context, address string) string {
	host, port, err := net.SplitHostPort(address)
	if bound, _ := netip.ParseAddr(host); err == nil && (host == "" || bound.IsUnspecified()) {
		return net.JoinHostPort(hostName(c), port)
	}
	return address
}
