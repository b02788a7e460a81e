package tap

import (
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"net/url"
	"sync"
	"time"
)

var errReplay = errors.New("connection reset by the upstream before it answered")

// newTransport returns a transport that sends each request once. It speaks only HTTP/1.1,
// because net/http's HTTP/2 client replays requests where no hook can stop it.
func newTransport() *http.Transport {
	var protocols http.Protocols
	protocols.SetHTTP1(true)
	return &http.Transport{
		Protocols:           &protocols,
		Proxy:               refuseReplay,
		DialContext:         (&net.Dialer{Timeout: 30 * time.Second}).DialContext,
		TLSHandshakeTimeout: 10 * time.Second,
		DisableCompression:  true,
		// A usual prompt then leaves in one write, with its headers.
		WriteBufferSize:     copyBufferSize,
		MaxIdleConnsPerHost: 256,
		// Shorter than load balancers' usual minute: a request that meets a closing connection fails.
		IdleConnTimeout: 30 * time.Second,
	}
}

// refuseReplay stops net/http from sending a GET, or a request with an Idempotency-Key, again
// when a reused connection breaks. Proxy is the one hook that runs before each try and can veto it.
func refuseReplay(r *http.Request) (*url.URL, error) {
	x := exchangeOf(r)
	if x.tried {
		return nil, errReplay
	}
	x.tried = true
	return http.ProxyFromEnvironment(r)
}

// neverSent reports whether a request failed before there was a connection to write it to.
func neverSent(err error) bool {
	if op, ok := errors.AsType[*net.OpError](err); ok && (op.Op == "dial" || op.Op == "proxyconnect") {
		return true
	}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	return untrusted
}

type throughExchange struct{}

func (throughExchange) RoundTrip(r *http.Request) (*http.Response, error) {
	return exchangeOf(r).roundTrip(r)
}

const copyBufferSize = 32 << 10

type copyBuffers struct{ pool sync.Pool }

func (b *copyBuffers) Get() []byte {
	if buffer, ok := b.pool.Get().(*[copyBufferSize]byte); ok {
		return buffer[:]
	}
	return make([]byte, copyBufferSize)
}

func (b *copyBuffers) Put(buffer []byte) { b.pool.Put((*[copyBufferSize]byte)(buffer)) }
