package demo

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"
)

// switchboard gives all scenes one address, and finds each one's scripted servers by its API key.
type switchboard struct {
	url      string
	server   *http.Server
	handlers sync.Map
}

func newSwitchboard(ctx context.Context) (*switchboard, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("start the demo's provider: %w", err)
	}
	board := &switchboard{url: "http://" + listener.Addr().String()}
	board.server = &http.Server{Handler: http.HandlerFunc(board.connect), ReadHeaderTimeout: time.Minute}
	go func() { _ = board.server.Serve(listener) }() // ends with Close
	return board, nil
}

func (b *switchboard) connect(w http.ResponseWriter, r *http.Request) {
	handler, _ := b.handlers.Load(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))
	if handler, known := handler.(http.Handler); known {
		handler.ServeHTTP(w, r)
		return
	}
	http.Error(w, "This server answers only the demo's own agents.", http.StatusUnauthorized)
}
