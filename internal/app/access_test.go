package app

import (
	"log/slog"
	"strings"
	"testing"

	"github.com/retrylens/retrylens/internal/access"
)

// checkAccess binds nothing, so these addresses are only text.
func TestAccessFlags(t *testing.T) {
	const needsBoth = "needs both --token and --ingest-token"
	check := func(want string, change func(*Options)) {
		t.Helper()
		a := &App{log: slog.New(slog.DiscardHandler), Options: Options{Listen: "localhost:0", OTLPHTTP: "127.0.0.2:0", OTLPGRPC: "[::1]:0"}}
		a.Options.TapListen, a.Options.TapUpstream = "127.0.0.1:0", []string{"a=http://127.0.0.1"}
		change(&a.Options)
		if err := a.checkAccess(t.Context()); (err == nil) != (want == "") || err != nil && (!strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2")) {
			t.Errorf("%+v: %v, want %q", a.Options, err, want)
		}
	}
	check("", func(*Options) {})
	for _, address := range []string{":80", "0.0.0.0:80", "[::]:80", "192.0.2.1:80", "lens.test:80", "localhost.lens.test:80"} {
		for listener := range 4 {
			for tokens, want := range map[[2]string]string{{}: needsBoth, {"a", ""}: needsBoth, {"", "b"}: needsBoth, {"a", " \n"}: needsBoth, {"a", "b"}: ""} {
				check(want, func(o *Options) {
					*[]*string{&o.Listen, &o.OTLPHTTP, &o.OTLPGRPC, &o.TapListen}[listener] = address
					o.Token, o.IngestToken = tokens[0], tokens[1]
				})
			}
		}
		if tap := (TapOptions{TapListen: address}); !tap.requiresToken() {
			t.Errorf("a tap at %s is not guarded", address)
		}
	}
	check("", func(o *Options) { o.TapListen, o.TapUpstream = ":80", nil })
	check("must differ", func(o *Options) { o.Token, o.IngestToken = "hunter2", "hunter2\n" })
	check("must differ", func(o *Options) { o.Token, o.ViewerToken, o.IngestToken = "a", "hunter2", "hunter2" })
	check("need --token", func(o *Options) { o.ViewerToken = "hunter2" })
	check("need --token", func(o *Options) { o.AllowHost = []string{"lens.test"} })
	check("needs --token", func(o *Options) { o.PublicURL = "https://lens.test" })
	for _, bad := range []string{"lens.test", "ftp://lens.test", "https://ana:hunter2@lens.test", "https://lens.test/?a", "https://lens.test/a b", "https://lens.test//a", "https://lens.test/a/.."} {
		check("--public-url must look like", func(o *Options) { o.Token, o.PublicURL = "a", bad })
	}
	sso := func(change func(*Options)) func(*Options) {
		return func(o *Options) {
			o.Token, o.PublicURL, o.OIDC = "a", "https://lens.test", access.OIDC{Issuer: "https://login.test", ClientID: "id", Viewer: []string{"*"}}
			change(o)
		}
	}
	check("", sso(func(*Options) {}))
	check("need --token", sso(func(o *Options) { o.Token = "" }))
	check("needs --public-url", sso(func(o *Options) { o.PublicURL = "" }))
	check("needs --oidc-issuer", sso(func(o *Options) { o.OIDC.Issuer = "" }))
	check("must look like https", sso(func(o *Options) { o.OIDC.Issuer = "http://login.test" }))
	check("say who may sign in", sso(func(o *Options) { o.OIDC.Viewer = nil }))
	check(`"sre" is not like`, sso(func(o *Options) { o.OIDC.Editor = []string{"sre"} }))
}

func TestPublicURLIsWrittenAsBrowsersDo(t *testing.T) {
	if u, err := parsePublicURL(" HTTPS://Lens.Test:443/Tools/lens/ "); err != nil || u.String() != "https://lens.test/Tools/lens" {
		t.Error(u, err)
	}
}
