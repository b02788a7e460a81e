package web

import (
	"cmp"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/retrylens/retrylens/internal/access"
)

// Site says where the pages are reached.
type Site struct {
	// PublicURL, if set, gives a name to answer to and the base path. It ends in no slash.
	PublicURL *url.URL
	// Hosts are more names to answer to.
	Hosts []string
	// TrustedProxies may say in X-Forwarded-For whom a request is from.
	TrustedProxies []netip.Prefix
}

func (s *Site) base() string {
	if s.PublicURL == nil {
		return ""
	}
	return s.PublicURL.Path
}

// origin is empty with no public URL, which leaves an address relative.
func (s *Site) origin() string {
	if s.PublicURL == nil {
		return ""
	}
	return s.PublicURL.Scheme + "://" + s.PublicURL.Host
}

// stripBase also serves paths without the base: a proxy may have cut it, and probes do not know it.
func (s *server) stripBase(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		address := c.Request().URL
		if rest, under := strings.CutPrefix(address.Path, s.base()); under && (rest == "" || rest[0] == '/') {
			address.Path, address.RawPath = cmp.Or(rest, "/"), strings.TrimPrefix(address.RawPath, s.base())
		}
		return next(c)
	}
}

func hostName(c echo.Context) string { return (&url.URL{Host: c.Request().Host}).Hostname() }

func (s *server) answersTo(host string) bool {
	_, err := netip.ParseAddr(host)
	// No site can rebind a bare address, and it is how probes and scrapers reach a replica.
	return access.IsLoopback(host) || err == nil && s.asksForLogin() ||
		s.PublicURL != nil && strings.EqualFold(host, s.PublicURL.Hostname()) ||
		host != "" && slices.ContainsFunc(s.Hosts, func(name string) bool { return strings.EqualFold(host, name) })
}

func (s *Site) clientAddress() echo.IPExtractor {
	trusted := []echo.TrustOption{echo.TrustLoopback(false), echo.TrustLinkLocal(false), echo.TrustPrivateNet(false)}
	for _, proxy := range s.TrustedProxies {
		trusted = append(trusted, echo.TrustIPRange(&net.IPNet{
			IP: proxy.Masked().Addr().AsSlice(), Mask: net.CIDRMask(proxy.Bits(), proxy.Addr().BitLen()),
		}))
	}
	return echo.ExtractIPFromXFFHeader(trusted...)
}

// setCookie removes the cookie if seconds is negative. Lax lets a link in an alert, and the
// way back from the sign-in provider, arrive with it.
func setCookie(c echo.Context, name, value string, seconds int) {
	v := view(c)
	c.SetCookie(&http.Cookie{ //nolint:gosec // plain HTTP cannot have Secure
		Name: name, Value: value, Path: cmp.Or(v.Base, "/"), MaxAge: seconds,
		HttpOnly: true, Secure: v.Secure, SameSite: http.SameSiteLaxMode,
	})
}
