package channel

import (
	"io"
	"mime"
	"mime/quotedprintable"
	"net/http"
	"net/mail"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/retrylens/retrylens/internal/alert"
	"github.com/retrylens/retrylens/internal/programtest"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestEmailReachesARealServer(t *testing.T) {
	t.Parallel()
	inbox := filepath.Join(t.TempDir(), "inbox")
	address := programtest.Start(t, "python3-aiosmtpd", "aiosmtpd", "--nosetuid", "--listen=ADDRESS", "--size=4000", "--class=aiosmtpd.handlers.Mailbox", inbox)
	to := parsed(t, alert.Email, alert.Access{URL: "smtp://" + address, From: "retrylens@example.com", To: "Ops <ops@example.com>, anna@example.com"})
	if got := NewSender().Send(t.Context(), to, message(time.Time{})); got.State != alert.Delivered {
		t.Fatalf("%+v", got)
	}
	files := must(filepath.Glob(inbox + "/new/*"))
	if len(files) != 1 {
		t.Fatalf("%d messages arrived", len(files))
	}
	letter := must(mail.ReadMessage(strings.NewReader(string(must(os.ReadFile(files[0]))))))
	subject := must(new(mime.WordDecoder).DecodeHeader(letter.Header.Get("Subject")))
	body := string(must(io.ReadAll(quotedprintable.NewReader(letter.Body))))
	if letter.Header.Get("X-RcptTo") != "ops@example.com, anna@example.com" || letter.Header.Get("Bcc") != "" ||
		letter.Header.Get("Message-Id") != "<msg_1@retrylens>" || !strings.HasPrefix(letter.Header.Get("Content-Type"), "text/plain") ||
		!strings.HasSuffix(subject, "é reached 26 retries.") || strings.ContainsAny(subject, "\r\n") ||
		!strings.Contains(body, "http://retrylens.test/runs/abc") {
		t.Errorf("%v\n%s\n%s", letter.Header, subject, body)
	}

	tooLarge := message(time.Time{})
	tooLarge.Notice.Title = strings.Repeat("long ", 1000)
	if got := NewSender().Send(t.Context(), to, tooLarge); got.State != alert.Failed || !strings.Contains(got.Result, "552") {
		t.Errorf("a refusal: %+v", got)
	}
}

func TestARealAlertmanagerFiresAndResolves(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	if err := os.WriteFile(dir+"/config.yml", []byte("route: {receiver: none}\nreceivers: [{name: none}]\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	base := "http://" + programtest.Start(t, "prometheus-alertmanager", "prometheus-alertmanager",
		"--web.listen-address=ADDRESS", "--cluster.listen-address=", "--config.file="+dir+"/config.yml", "--storage.path="+dir)
	activeAfter := func(address string, sent *alert.Message) gjson.Result {
		t.Helper()
		if got := NewSender().Send(t.Context(), parsed(t, alert.Alertmanager, alert.Access{URL: address}), sent); got.State != alert.Delivered {
			t.Fatalf("%+v", got)
		}
		answer, err := http.Get(base + alertsPath)
		if err != nil {
			t.Fatal(err)
		}
		defer answer.Body.Close()
		return gjson.ParseBytes(must(io.ReadAll(answer.Body)))
	}
	activeAfter(base, message(time.Time{}))
	if active := activeAfter(base+alertsPath, message(time.Time{})); active.Get("#").Int() != 1 ||
		active.Get("0.labels.service").Str != hostile || active.Get("0.generatorURL").Str != "http://retrylens.test/runs/abc" {
		t.Errorf("after sending it twice: %s", active)
	}
	if active := activeAfter(base, message(time.Now().Add(-time.Second))); active.Get("#").Int() != 0 {
		t.Errorf("after resolving: %s", active)
	}
}
