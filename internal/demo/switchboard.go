package demo

import (
	"net"
	"net/http"
	"strings"
	"sync"
	"time"
)

// switchboard gives all scenes one address, and finds each one's scripted servers by its API key.
type switchboard struct {
	url string
	// tapURL leads to the same servers through the tap.
	tapURL   string
	wire     http.RoundTripper
	server   *http.Server
	handlers sync.Map
}

func newSwitchboard(listener net.Listener, wire http.RoundTripper) *switchboard {
	board := &switchboard{url: "http://" + listener.Addr().String(), wire: wire}
	board.tapURL = board.url
	board.server = &http.Server{Handler: http.HandlerFunc(board.connect), ReadHeaderTimeout: time.Minute}
	go func() { _ = board.server.Serve(listener) }() // ends with Close
	return board
}

func (b *switchboard) connect(w http.ResponseWriter, r *http.Request) {
	handler, _ := b.handlers.Load(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))
	if handler, known := handler.(http.Handler); known {
		handler.ServeHTTP(w, r)
		return
	}
	http.Error(w, "This server answers only the demo's own agents.", http.StatusUnauthorized)
}

// withHeader tells the tap something about each request.
type withHeader struct {
	next        http.RoundTripper
	name, value string
}

func (h withHeader) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.Header.Set(h.name, h.value)
	return h.next.RoundTrip(request)
}
