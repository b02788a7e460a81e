package app

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"
)

const rereadCertificate = time.Minute

// certificate follows its files, so that a renewal needs no restart.
type certificate struct {
	certFile, keyFile string
	log               *slog.Logger

	mu      sync.Mutex
	current *tls.Certificate
	read    time.Time
}

func (a *App) loadCertificate(context.Context) error {
	o := &a.Options
	if (o.TLSCert == "") != (o.TLSKey == "") {
		return errors.New("--tls-cert and --tls-key go together")
	}
	if o.TLSCert == "" {
		return nil
	}
	a.certificate = &certificate{certFile: o.TLSCert, keyFile: o.TLSKey, log: a.log}
	return a.certificate.load()
}

func (c *certificate) load() error {
	c.read = time.Now()
	pair, err := tls.LoadX509KeyPair(c.certFile, c.keyFile)
	if err != nil {
		return fmt.Errorf("--tls-cert, --tls-key: %w", err)
	}
	c.current = &pair
	return nil
}

func (c *certificate) get(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.read) >= rereadCertificate {
		if err := c.load(); err != nil {
			c.log.Warn("keeping the certificate in use", "error", err)
		}
	}
	return c.current, nil
}
