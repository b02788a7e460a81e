package demo

import (
	"context"
	"net"
	"time"

	"github.com/retrylens/retrylens/internal/demo/scripted"
)

// tapScenes show what only the wire can prove.
var tapScenes = []scene{
	{name: "billed timeouts, through the tap", weight: 2, rules: []string{"unlogged-call"}, play: func(ctx context.Context, s *stage) {
		u := s.setUp(research)
		u.ProviderURL, u.ModelTimeout = s.tapURL+"/v1", patience
		u.provider.Faults = scripted.Fault{Delay: patience + time.Second}.Times(2)
		u.run(ctx, say("It sells well, and returns are rare."))
	}},
}

// UseTap sends the tap scenes to tapURL, whose upstream is listener. Call it before any scene plays.
func (d *Demo) UseTap(listener net.Listener, tapURL string) {
	d.tapURL = tapURL
	go func() { _ = d.server.Serve(listener) }() // ends with Close
}
