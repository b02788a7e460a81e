package channel

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"net"
	"net/http/httptest"
	"net/netip"
	"net/textproto"
	"strings"
	"testing"
	"time"

	"github.com/retrylens/retrylens/internal/alert"
)

// mailServer speaks enough SMTP to take one message from the user "anna" with the password "sesame".
type mailServer struct {
	implicitTLS, startTLS bool
	mechanism             string
}

// serve returns what the client sent, in order: "tls", a login, and "mail".
func (m mailServer) serve(conn net.Conn, secure *tls.Config) (seen []string) {
	defer conn.Close()
	text := textproto.NewConn(conn)
	encrypt := func() { text, seen = textproto.NewConn(tls.Server(conn, secure)), append(seen, "tls") }
	ask := func(reply string) string {
		_ = text.PrintfLine("%s", reply)
		line, _ := text.ReadLine() // An empty line ends the session.
		return line
	}
	decode := func(encoded string) string { return string(must(base64.StdEncoding.DecodeString(encoded))) }
	if m.implicitTLS {
		encrypt()
	}
	for reply := "220 ready"; ; {
		words := strings.Fields(ask(reply))
		if len(words) == 0 {
			return seen
		}
		switch reply = "250 ok"; words[0] {
		case "EHLO":
			if reply = "250 AUTH " + m.mechanism; m.startTLS && len(seen) == 0 {
				reply = "250 STARTTLS"
			}
			reply = "250-hello\r\n" + reply
		case "STARTTLS":
			_ = text.PrintfLine("220 go ahead")
			encrypt()
			_, _ = text.ReadLine() // The client greets again.
			reply = "250-hello\r\n250 AUTH " + m.mechanism
		case "AUTH":
			var login string
			if words[1] == "PLAIN" {
				login = strings.ReplaceAll(decode(words[2])[1:], "\x00", ":")
			} else {
				login = decode(ask("334 VXNlcm5hbWU6")) + ":" + decode(ask("334 UGFzc3dvcmQ6"))
			}
			if seen, reply = append(seen, login), "235 welcome"; login != "anna:sesame" {
				reply = "535 wrong password"
			}
		case "DATA":
			_ = text.PrintfLine("354 go ahead")
			if letter, _ := text.ReadDotBytes(); strings.Contains(string(letter), "<msg_1@retrylens>") {
				seen = append(seen, "mail")
			}
		case "QUIT":
			reply = "221 bye"
		}
	}
}

func TestEmailLogsInOnlyOverTLSThatItTrusts(t *testing.T) {
	// Its certificate is for example.com.
	lender := httptest.NewTLSServer(nil)
	lender.Close()
	roots := x509.NewCertPool()
	roots.AddCert(lender.Certificate())
	for name, c := range map[string]struct {
		server      mailServer
		url, secret string
		state       alert.State
		seen        string
	}{
		"STARTTLS":             {mailServer{startTLS: true, mechanism: "PLAIN"}, "smtp://anna@example.com", "sesame", alert.Delivered, "tls anna:sesame mail"},
		"implicit TLS":         {mailServer{implicitTLS: true, mechanism: "PLAIN"}, "smtps://anna@example.com", "sesame", alert.Delivered, "tls anna:sesame mail"},
		"LOGIN":                {mailServer{implicitTLS: true, mechanism: "LOGIN"}, "smtps://anna:sesame@example.com", "", alert.Delivered, "tls anna:sesame mail"},
		"a wrong password":     {mailServer{startTLS: true, mechanism: "LOGIN"}, "smtp://anna@example.com", "barley", alert.Failed, "tls anna:barley"},
		"no TLS":               {mailServer{mechanism: "PLAIN LOGIN"}, "smtp://anna@example.com", "sesame", alert.Failed, ""},
		"another name":         {mailServer{startTLS: true, mechanism: "PLAIN"}, "smtp://anna@other.test", "sesame", alert.Failed, "tls"},
		"another name at once": {mailServer{implicitTLS: true, mechanism: "PLAIN"}, "smtps://anna@other.test", "sesame", alert.Failed, "tls"},
	} {
		t.Run(name, func(t *testing.T) {
			listener, seen := must(net.Listen("tcp", "127.0.0.1:0")), make(chan []string, 1)
			defer listener.Close()
			sender := NewSender()
			sender.roots = roots
			sender.resolve = func(context.Context, string, string) ([]netip.Addr, error) {
				return []netip.Addr{netip.MustParseAddr("127.0.0.1")}, nil
			}
			sender.connect = func(context.Context, string, string) (net.Conn, error) {
				go func() { seen <- c.server.serve(must(listener.Accept()), lender.TLS) }()
				return net.Dial("tcp", listener.Addr().String())
			}
			to := parsed(t, alert.Email, alert.Access{URL: c.url, Secret: c.secret, From: "retrylens@example.com", To: "ops@example.com"})
			got := sender.Send(t.Context(), to, message(time.Time{}))
			if sent := strings.Join(<-seen, " "); got.State != c.state || sent != c.seen || strings.Contains(got.Result, "sesame") {
				t.Errorf("%+v, and the server saw %q", got, sent)
			}
		})
	}
}
