package channel

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"net"
	netmail "net/mail"
	"net/url"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/wneessen/go-mail"

	"github.com/retrylens/retrylens/internal/alert"
)

var mailKind = Kind{
	Type: alert.Email, Label: "E-mail", Addressed: true, courier: mailer{}, check: checkAddresses,
	schemes: []string{"smtp", "smtps"}, example: "smtp://user@mail.example.com:587",
}

func checkAddresses(c *alert.Channel) error {
	const longestSender = 200
	from := c.Access.From
	if _, err := netmail.ParseAddress(from); err != nil || utf8.RuneCountInString(from) > longestSender || strings.ContainsFunc(from, unicode.IsControl) {
		return alert.Invalidf("notify.from", "it must be an e-mail address")
	}
	to, err := netmail.ParseAddressList(c.Access.To)
	if err != nil || len(to) == 0 || strings.ContainsAny(c.Access.To, "\r\n") {
		return alert.Invalidf("notify.to", "it must be e-mail addresses with commas between them")
	}
	addresses := make([]string, len(to))
	for i := range to {
		addresses[i] = to[i].Address
	}
	c.Label = strings.Join(addresses, ", ")
	return nil
}

type mailer struct{}

func (mailer) deliver(ctx context.Context, over *Sender, to alert.Access, message *alert.Message) (Outcome, error) {
	letter, err := compose(to, message)
	if err != nil {
		return Outcome{}, err
	}
	client, err := mailClient(ctx, over, to)
	if err != nil {
		return Outcome{}, err
	}
	// A goodbye that fails after the server took the message is no reason to send it again.
	if err := client.DialAndSendWithContext(ctx, letter); err != nil && !letter.IsDelivered() {
		return Outcome{}, err
	}
	return Outcome{State: alert.Delivered, Result: "accepted by the mail server"}, nil
}

func compose(to alert.Access, message *alert.Message) (*mail.Msg, error) {
	n := &message.Notice
	letter := mail.NewMsg(mail.WithNoDefaultUserAgent())
	recipients, err := netmail.ParseAddressList(to.To)
	if err != nil {
		return nil, err
	}
	letter.ToMailAddress(recipients...)
	letter.SetMessageIDWithValue(message.ID + "@retrylens")
	letter.SetDateWithValue(message.Created)
	letter.SetGenHeader("Auto-Submitted", "auto-generated")
	// A mail program would decode "=?" in a name as the start of an encoded word.
	letter.Subject(fmt.Sprintf("[retrylens] %.200s", strings.ReplaceAll(n.Title, "=?", "= ?")))
	paragraphs := []string{n.Title}
	for i := range n.Alerts {
		a := &n.Alerts[i]
		paragraph := strings.TrimSpace(detail(n, a) + "\n" + a.URL)
		if a.StopURL != "" {
			paragraph += "\nStop the " + a.Culprit().Kind() + ": " + a.StopURL
		}
		if a.TraceURL != "" {
			paragraph += "\nThe trace: " + a.TraceURL
		}
		paragraphs = append(append(paragraphs, paragraph), sectionTexts(a)...)
	}
	if more := n.More(); more != "" {
		paragraphs = append(paragraphs, more+"\n"+n.URL)
	}
	letter.SetBodyString(mail.TypeTextPlain, strings.Join(paragraphs, "\n\n")+"\n")
	return letter, letter.From(to.From)
}

// sectionTexts writes each section of a digest as a paragraph.
func sectionTexts(a *alert.Alert) (paragraphs []string) {
	for _, section := range a.Sections {
		paragraphs = append(paragraphs, section.Title+"\n- "+strings.Join(section.Lines, "\n- ")+"\n"+section.URL)
	}
	return paragraphs
}

func mailClient(ctx context.Context, over *Sender, to alert.Access) (*mail.Client, error) {
	server, err := url.Parse(to.URL)
	if err != nil {
		return nil, err
	}
	port, implicitTLS := "587", server.Scheme == "smtps"
	if implicitTLS {
		port = "465"
	}
	number, err := strconv.Atoi(cmp.Or(server.Port(), port))
	if err != nil {
		return nil, err
	}
	secure := &tls.Config{ServerName: server.Hostname(), RootCAs: over.roots}
	// With a dialer of ours, go-mail leaves implicit TLS to it, and does not watch the context once connected.
	dial := func(dialing context.Context, network, address string) (net.Conn, error) {
		conn, err := over.dial(dialing, network, address)
		if err != nil {
			return nil, err
		}
		context.AfterFunc(ctx, func() { _ = conn.Close() })
		if implicitTLS {
			return tls.Client(conn, secure), nil
		}
		return conn, nil
	}
	options := []mail.Option{mail.WithPort(number), mail.WithTLSPolicy(mail.TLSOpportunistic), mail.WithTLSConfig(secure), mail.WithDialContextFunc(dial)}
	if implicitTLS {
		options = append(options, mail.WithSSL())
	}
	if user := server.User.Username(); user != "" {
		password, _ := server.User.Password()
		// Both refuse to send a password in the clear, except to this machine.
		options = append(options, mail.WithOpportunisticSMTPAuth(mail.SMTPAuthPlain, mail.SMTPAuthLogin),
			mail.WithUsername(user), mail.WithPassword(cmp.Or(to.Secret, password)))
	}
	return mail.NewClient(server.Hostname(), options...)
}
