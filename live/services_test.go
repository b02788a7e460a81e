package live

import (
	"bufio"
	"bytes"
	"cmp"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/retrylens/retrylens/internal/alert"
	"github.com/retrylens/retrylens/internal/alert/channel"
	"github.com/retrylens/retrylens/internal/run"
	"github.com/retrylens/retrylens/internal/scope"
	"github.com/retrylens/retrylens/internal/store/engine/enginetest"
)

const servicesPython = ".envs/services/bin/python"

// services is the binary, with the real servers that it talks to.
type services struct {
	*testing.T
	pages, certificate, key string
}

// TestLiveServices holds e-mail, Slack and single sign-on against other people's implementations.
func TestLiveServices(t *testing.T) {
	if !*live {
		t.Skip("live/run services runs the real servers")
	}
	t.Parallel()
	s := services{T: t, certificate: filepath.Join(t.TempDir(), "certificate.pem"), key: filepath.Join(t.TempDir(), "key.pem")}
	s.writeCertificate()
	free, err := net.Listen("tcp", "127.0.0.1:0")
	s.must(err)
	s.pages = "http://" + free.Addr().String()
	issuer := s.start("node", "services/provider.mjs", s.pages+"/login/callback")()
	s.must(free.Close())
	s.start("env", "SSL_CERT_FILE="+s.certificate, ".envs/retrylens", "serve", "--clickhouse", enginetest.DSN(t), "--listen", free.Addr().String(),
		"--otlp-http", "127.0.0.1:0", "--otlp-grpc", "127.0.0.1:0", "--token", "a-token-for-this-test", "--public-url", s.pages, "--oidc-issuer", issuer,
		"--oidc-client-id", "retrylens", "--oidc-client-secret", "a secret & more", "--oidc-editor", "group:sre", "--oidc-viewer", "@example.test")
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(100 * time.Millisecond) {
		if answer, err := http.Get(s.pages + "/readyz"); err == nil && answer.Body.Close() == nil && answer.StatusCode == http.StatusOK {
			break
		} else if time.Now().After(deadline) {
			t.Fatal("the server is not ready:", err)
		}
	}
	for name, check := range map[string]func(services){"mail": services.checkMail, "slack": services.checkSlack, "sign-on": services.checkSignOn} {
		t.Run(name, func(t *testing.T) { check(services{t, s.pages, s.certificate, s.key}) })
	}
}

func (s services) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

// start runs a program until the test ends, and returns what reads its next line.
func (s services) start(program string, args ...string) (nextLine func() string) {
	command := exec.CommandContext(s.Context(), program, args...)
	command.Stderr = s.Output()
	out, err := command.StdoutPipe()
	s.must(cmp.Or(err, command.Start()))
	s.Cleanup(func() { _ = command.Wait() })
	lines := bufio.NewReader(out)
	return func() string {
		defer time.AfterFunc(time.Minute, func() { _ = command.Process.Kill() }).Stop()
		line, err := lines.ReadString('\n')
		s.must(err)
		return strings.TrimSpace(line)
	}
}

// writeCertificate borrows httptest's, which is for 127.0.0.1 and not for localhost.
func (s services) writeCertificate() {
	lender := httptest.NewTLSServer(nil)
	lender.Close()
	key, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	s.must(cmp.Or(err, os.WriteFile(s.key, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), 0o600),
		os.WriteFile(s.certificate, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw}), 0o600)))
}

func (s services) read(answer *http.Response, err error) (int, string) {
	s.Helper()
	s.must(err)
	defer answer.Body.Close()
	body, err := io.ReadAll(answer.Body)
	s.must(err)
	return answer.StatusCode, string(body)
}

// sendDigest saves a digest with one channel, sends a test of it, and returns the delivery.
func (s services) sendDigest(to string) gjson.Result {
	post := func(path, body string) string {
		request, err := http.NewRequest(http.MethodPost, s.pages+"/api/v1/watches"+path, strings.NewReader(body))
		s.must(err)
		request.Header.Set("Authorization", "Bearer a-token-for-this-test")
		status, answer := s.read(http.DefaultClient.Do(request))
		if status/100 != 2 {
			s.Fatal(status, answer)
		}
		return answer
	}
	saved := post("", `{"name": "Résumé", "event": "digest", "notify": [`+to+`]}`)
	return gjson.Get(post("/"+gjson.Get(saved, "id").Str+"/test", ""), "deliveries.0")
}

func (s services) checkMail() {
	send := func(address, password string) gjson.Result {
		return s.sendDigest(fmt.Sprintf(`{"type": "email", "url": %q, "secret": %q, "from": "retrylens@example.test", "to": "Ops <ops@example.test>, bo@example.test"}`,
			address, password))
	}
	for _, mechanism := range []string{"PLAIN", "LOGIN"} {
		nextLine := s.start(servicesPython, "services/mail_server.py", s.certificate, s.key, mechanism)
		ports := strings.Fields(nextLine())
		for i, scheme := range []string{"smtp", "smtps"} {
			address := scheme + "://anna@127.0.0.1:" + ports[i]
			for refusal, delivery := range map[string]gjson.Result{
				"535":         send(address, "barley"),
				"530":         send(strings.Replace(address, "anna@", "", 1), ""),
				"certificate": send(strings.Replace(address, "127.0.0.1", "localhost", 1), "sesame"),
			} {
				if delivery.Get("state").Str != "failed" || !strings.Contains(delivery.Get("tries.0.result").Str, refusal) {
					s.Errorf("%s with %s, where %s was due: %s", scheme, mechanism, refusal, delivery.Get("tries"))
				}
			}
			if delivery := send(address, "sesame"); delivery.Get("state").Str != "delivered" {
				s.Fatalf("%s with %s: %s", scheme, mechanism, delivery.Get("tries"))
			}
			letter := gjson.Parse(nextLine())
			if !letter.Get("encrypted").Bool() || letter.Get("to.#").Int() != 2 || letter.Get("defects.#").Int() != 0 ||
				!strings.HasPrefix(letter.Get("subject").Str, "[retrylens] Résumé") || !strings.Contains(letter.Get("body").Str, s.pages+"/costs?") {
				s.Errorf("%s with %s: %s", scheme, mechanism, letter)
			}
		}
	}
}

func (s services) checkSlack() {
	bodies := make(chan []byte, 1)
	hook := serve(s.T, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		bodies <- body
	}))
	objection := func(body []byte) string {
		check := exec.CommandContext(s.Context(), servicesPython, "services/check_slack.py")
		check.Stdin = bytes.NewReader(body)
		if out, err := check.CombinedOutput(); err != nil {
			return err.Error() + ": " + string(out)
		}
		return ""
	}
	if delivery := s.sendDigest(`{"type": "slack", "url": "` + hook + `"}`); delivery.Get("state").Str != "delivered" {
		s.Fatal(delivery)
	}
	digest := <-bodies
	if problem := objection(digest); problem != "" {
		s.Error("a digest:", problem)
	}
	if objection(bytes.Replace(digest, []byte("Open cases"), bytes.Repeat([]byte("x"), 151), 1)) == "" {
		s.Error("the SDK takes a header that is too long, so it checks nothing")
	}

	// Escaping makes each of these characters four or five.
	long := strings.Repeat("<&>", 400)
	group := make([]alert.Alert, 25)
	for i := range group {
		group[i] = alert.Alert{Name: long[:200], Event: alert.BudgetExceeded, Scope: scope.Scope{Service: long}, RunID: "abc", URL: "/runs/abc", Summary: long, Cause: long}
	}
	resolved, crowded := group[0], group[0]
	resolved.Resolved = time.Now()
	digestOfMany := alert.Digest{Changes: make([]alert.Change, 9)}
	for i := range digestOfMany.Changes {
		digestOfMany.Changes[i].Topic = run.Topic{Rule: "nested-retries", Target: long}
	}
	digestOfMany.Tell(&crowded)
	for name, alerts := range map[string][]alert.Alert{"many alerts": group, "one alert": group[:1], "a resolved one": {resolved}, "long names": {crowded}} {
		to := alert.Channel{Type: alert.Slack, Access: alert.Access{URL: hook}}
		if sent := channel.NewSender().Send(s.Context(), to, &alert.Message{Notice: alert.NewNotice(alerts, s.pages)}); sent.State != alert.Delivered {
			s.Fatal(sent)
		}
		if problem := objection(<-bodies); problem != "" {
			s.Errorf("%s: %.2000s", name, problem)
		}
	}
}

// checkSignOn goes through the provider's own pages. Its ID token is thin, so address and groups come from userinfo.
func (s services) checkSignOn() {
	action := regexp.MustCompile(`<form[^>]* action="([^"]+)"`)
	for login, want := range map[string]struct{ page, change int }{
		"ana": {http.StatusOK, http.StatusCreated}, "bo": {http.StatusOK, http.StatusForbidden}, "eve@other.test": {http.StatusForbidden, http.StatusUnauthorized},
	} {
		jar, err := cookiejar.New(nil)
		s.must(err)
		browser := &http.Client{Jar: jar}
		status, page := s.read(browser.Get(s.pages + "/login/oidc?next=/tools"))
		for _, fields := range []url.Values{{"prompt": {"login"}, "login": {login}, "password": {"any"}}, {"prompt": {"consent"}}} {
			form := action.FindStringSubmatch(page)
			if form == nil {
				s.Fatalf("%s gets no form for %s, but %d: %.2000s", login, fields.Get("prompt"), status, page)
			}
			status, page = s.read(browser.PostForm(form[1], fields))
		}
		if status != want.page || !strings.Contains(page, login+"@example.test") && !strings.Contains(page, login+" has no role") {
			s.Errorf("%s ends at %d: %.2000s", login, status, page)
		}
		if status, answer := s.read(browser.Post(s.pages+"/api/v1/silences", "application/json", strings.NewReader(`{"for": "1s"}`))); status != want.change {
			s.Errorf("a change by %s is answered with %d: %s", login, status, answer)
		}
	}
}
