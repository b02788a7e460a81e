package e2e

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"go.opentelemetry.io/collector/pdata/ptrace/ptraceotlp"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/retrylens/retrylens/internal/app"
	"github.com/retrylens/retrylens/internal/app/apptest"
	"github.com/retrylens/retrylens/internal/otlp/otlptest"
)

// loopbackCertificate borrows httptest's, and returns what a client needs to trust it.
func loopbackCertificate(t *testing.T) (func(*app.Options), *tls.Config) {
	lender := httptest.NewTLSServer(nil)
	lender.Close()
	key, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	file := filepath.Join(t.TempDir(), "both.pem")
	both := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...)
	if err := os.WriteFile(file, both, 0o600); err != nil {
		t.Fatal(err)
	}
	return func(o *app.Options) { o.TLSCert, o.TLSKey = file, file }, lender.Client().Transport.(*http.Transport).TLSClientConfig
}

func TestEachListenerSpeaksTLSAndTakesItsOwnToken(t *testing.T) {
	t.Parallel()
	var forwarded atomic.Int64
	provider := upstream(t, "shop", http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if forwarded.Add(1); r.Header.Get("Retrylens-Token") != "" || r.Header.Get("Authorization") != "Bearer provider's" {
			t.Errorf("the upstream got %v", r.Header)
		}
	}))
	withCertificate, trust := loopbackCertificate(t)
	server := apptest.Start(t, withTokens, withCertificate, withTap(app.TapOptions{TapUpstream: []string{provider}, TapRequireToken: true}))
	secure := func(address string) *visitor {
		v := visit(t, "https://"+address)
		v.client.Transport = &http.Transport{TLSClientConfig: trust}
		t.Cleanup(v.client.CloseIdleConnections)
		return v
	}
	pages, receiver, tap := secure(server.Addresses.Pages), secure(server.Addresses.OTLPHTTP), secure(server.Tap.Address)
	conn, err := grpc.NewClient(server.Addresses.OTLPGRPC, grpc.WithTransportCredentials(credentials.NewTLS(trust)))
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()

	for token, want := range map[string][4]int{
		"":          {401, 401, int(codes.Unauthenticated), 401},
		editorToken: {200, 401, int(codes.Unauthenticated), 401},
		viewerToken: {200, 401, int(codes.Unauthenticated), 401},
		ingestToken: {401, 200, int(codes.OK), 200},
	} {
		ctx := metadata.AppendToOutgoingContext(t.Context(), "authorization", "Bearer "+token)
		_, err := ptraceotlp.NewGRPCClient(conn).Export(ctx, ptraceotlp.NewExportRequestFromTraces(otlptest.Runs(0, 1)))
		got := [4]int{
			pages.send("GET", "/api/v1/runs", "", "Authorization", "Bearer "+token).StatusCode,
			receiver.send("POST", "/v1/traces", "{}", "Authorization", "Bearer "+token, "Content-Type", "application/json").StatusCode,
			int(status.Code(err)),
			tap.send("GET", "/shop/orders", "", "Retrylens-Token", token, "Authorization", "Bearer provider's").StatusCode,
		}
		if got != want {
			t.Errorf("%q at the API, OTLP/HTTP, OTLP/gRPC and the tap: %v, want %v", token, got, want)
		}
	}
	tap.must(401, "GET", "/shop/orders", "", "Authorization", "Bearer "+ingestToken)
	if forwarded.Load() != 1 {
		t.Errorf("%d requests were forwarded", forwarded.Load())
	}
	if in := pages.post("/login", url.Values{"token": {editorToken}}); in.StatusCode != http.StatusOK || !in.Request.Response.Cookies()[0].Secure {
		t.Errorf("the sign-in: %s", in.Status)
	}
	visit(t, "http://"+server.Addresses.Pages).must(400, "GET", "/readyz", "")
}
