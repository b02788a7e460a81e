package app

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"log/slog"
	"math/big"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"
)

func writeCertificate(t *testing.T, file string, serial int64) {
	public, private, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{SerialNumber: big.NewInt(serial)}
	signed, signErr := x509.CreateCertificate(rand.Reader, template, template, public, private)
	key, keyErr := x509.MarshalPKCS8PrivateKey(private)
	both := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...)
	if err := errors.Join(signErr, keyErr, os.WriteFile(file, both, 0o600)); err != nil {
		t.Fatal(err)
	}
}

func TestARenewedCertificateIsTakenUpAndAMissingOneIsNot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		file := filepath.Join(t.TempDir(), "both.pem")
		a := &App{log: slog.New(slog.DiscardHandler), Options: Options{Access: Access{TLSCert: file, TLSKey: file}}}
		if a.loadCertificate(t.Context()) == nil {
			t.Error("it starts without the file")
		}
		writeCertificate(t, file, 1)
		if err := a.loadCertificate(t.Context()); err != nil {
			t.Fatal(err)
		}
		writeCertificate(t, file, 2)
		for _, state := range []string{"renewed", "removed"} {
			time.Sleep(rereadCertificate)
			if served, err := a.certificate.get(nil); err != nil || served.Leaf.SerialNumber.Int64() != 2 {
				t.Errorf("with the file %s, the renewal is not served: %v", state, err)
			}
			_ = os.Remove(file)
		}
	})
}
