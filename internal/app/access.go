package app

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"path"
	"regexp"
	"strings"

	"github.com/retrylens/retrylens/internal/access"
)

// shortToken is the length below which a token could be guessed at a port that does not limit tries.
const shortToken = 16

// Access holds the flags that say who can reach serve, and how.
type Access struct {
	Token        string         `group:"Access" placeholder:"TOKEN" help:"Token that opens the pages and the API. Needed off loopback."`
	ViewerToken  string         `group:"Access" placeholder:"TOKEN" help:"Token that reads the pages and the API, and changes nothing."`
	IngestToken  string         `group:"Access" placeholder:"TOKEN" help:"Token that OTLP and the tap ask for. Needed off loopback."`
	PublicURL    string         `group:"Access" placeholder:"URL" help:"Address at which people open the pages, with any base path. Alerts link to it."`
	AllowHost    []string       `group:"Access" placeholder:"NAME" help:"Another name that the pages and the API answer to. Repeatable."`
	TrustedProxy []netip.Prefix `group:"Access" placeholder:"CIDR" help:"Network of a reverse proxy whose X-Forwarded-For is believed. Repeatable."`
	TLSCert      string         `group:"Access" name:"tls-cert" placeholder:"FILE" help:"PEM certificate chain. With --tls-key, every listener speaks TLS."`
	TLSKey       string         `group:"Access" name:"tls-key" placeholder:"FILE" help:"PEM key of the certificate."`

	OIDC access.OIDC `embed:"" prefix:"oidc-" group:"Single sign-on"`
}

func (a *App) checkAccess(context.Context) (err error) {
	o := &a.Options
	for _, token := range []*string{&o.Token, &o.ViewerToken, &o.IngestToken} {
		// A secret that was read from a file ends in a newline, which no header can carry.
		*token = strings.TrimSpace(*token)
	}
	if a.public, err = parsePublicURL(o.PublicURL); err != nil {
		return err
	}
	if err := errors.Join(o.checkTokens(a.public), o.OIDC.Check()); err != nil {
		return err
	}
	exposed, err := o.exposure()
	if err != nil || exposed == "" {
		return err
	}
	if o.Token == "" || o.IngestToken == "" {
		return fmt.Errorf("%s is not on loopback, so it needs both --token and --ingest-token; make each with: openssl rand -hex 32", exposed)
	}
	if min(len(o.Token), len(o.IngestToken)) < shortToken || o.ViewerToken != "" && len(o.ViewerToken) < shortToken {
		a.log.Warn("a token is short enough to be guessed; make one with: openssl rand -hex 32")
	}
	if o.TLSCert == "" {
		a.log.Warn("tokens cross the network in the clear, unless a proxy adds TLS; see --tls-cert", "listener", exposed)
	}
	return nil
}

func (o *Access) checkTokens(public *url.URL) error {
	switch {
	case o.IngestToken != "" && (o.IngestToken == o.Token || o.IngestToken == o.ViewerToken), o.Token != "" && o.Token == o.ViewerToken:
		return errors.New("--token, --viewer-token and --ingest-token must differ, or each would open what the other does")
	case o.OIDC.Issuer != "" && public == nil:
		return errors.New("--oidc-issuer needs --public-url, to which the provider sends people back")
	case o.Token != "":
		return nil
	case o.ViewerToken != "" || o.OIDC.Issuer != "" || len(o.AllowHost) > 0:
		return errors.New("--viewer-token, --oidc-issuer and --allow-host need --token")
	case public != nil && !access.IsLoopback(public.Hostname()):
		return fmt.Errorf("--public-url %s lets other machines in, so it needs --token", public)
	}
	return nil
}

// exposure names a listener that other machines could reach, or returns "".
func (o *Options) exposure() (exposed string, err error) {
	listeners := [][2]string{{"--listen", o.Listen}, {"--otlp-http", o.OTLPHTTP}, {"--otlp-grpc", o.OTLPGRPC}}
	if len(o.TapUpstream) > 0 {
		listeners = append(listeners, [2]string{"--tap-listen", o.TapListen})
	}
	for _, listener := range listeners {
		flag, address := listener[0], listener[1]
		if _, _, err := net.SplitHostPort(address); err != nil {
			return "", fmt.Errorf("%s %q: expected host:port, such as 127.0.0.1:8080", flag, address)
		}
		if exposed == "" && !access.IsLoopback(hostOf(address)) {
			exposed = flag + " " + address
		}
	}
	return exposed, nil
}

func hostOf(address string) string { return (&url.URL{Host: address}).Hostname() }

// basePath needs no escaping in an address or a cookie.
var basePath = regexp.MustCompile(`^(/[\w.~-]+)*$`)

// parsePublicURL returns nil for "". Its error does not quote the text, which may hold a password.
func parsePublicURL(text string) (*url.URL, error) {
	if text == "" {
		return nil, nil
	}
	u, err := url.Parse(strings.TrimRight(strings.TrimSpace(text), "/"))
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || u.User != nil || u.RawQuery != "" || u.Fragment != "" ||
		!basePath.MatchString(u.EscapedPath()) || u.Path != "" && path.Clean(u.Path) != u.Path {
		return nil, errors.New("--public-url must look like https://retrylens.example.com or https://example.com/retrylens")
	}
	// Browsers write an origin in lower case, and without its default port.
	u.Host = strings.TrimSuffix(strings.ToLower(u.Host), map[string]string{"http": ":80", "https": ":443"}[u.Scheme])
	return u, nil
}

// URLOf is the URL of an HTTP listener's address.
func (a *App) URLOf(address string) string {
	if a.certificate != nil {
		return "https://" + address
	}
	return "http://" + address
}

// PagesURL is where people open the pages. It ends in no slash.
func (a *App) PagesURL() string {
	if a.public != nil {
		return a.public.String()
	}
	return a.URLOf(a.Addresses.Pages)
}
