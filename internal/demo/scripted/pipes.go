package scripted

import (
	"context"
	"net"
	"net/http"
	"sync"
)

// Pipes is a listener in memory. Unlike a socket, it lets real HTTP run on testing/synctest's fake clock.
type Pipes struct {
	conns  chan net.Conn
	closed chan struct{}
	once   sync.Once
}

// NewPipes returns a listener, and a transport that reaches it whatever the URL, on a new connection each time.
func NewPipes() (*Pipes, *http.Transport) {
	p := &Pipes{conns: make(chan net.Conn), closed: make(chan struct{})}
	return p, &http.Transport{DisableKeepAlives: true, DialContext: p.dial}
}

func (p *Pipes) dial(context.Context, string, string) (net.Conn, error) {
	client, server := net.Pipe()
	select {
	case p.conns <- server:
		return client, nil
	case <-p.closed:
		return nil, net.ErrClosed
	}
}

// Accept implements net.Listener.
func (p *Pipes) Accept() (net.Conn, error) {
	select {
	case conn := <-p.conns:
		return conn, nil
	case <-p.closed:
		return nil, net.ErrClosed
	}
}

// Close implements net.Listener.
func (p *Pipes) Close() error {
	p.once.Do(func() { close(p.closed) })
	return nil
}

// Addr implements net.Listener.
func (p *Pipes) Addr() net.Addr { return &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)} }
