package tap

import (
	"cmp"
	"io"
	"maps"
	"net/http"

	"github.com/retrylens/retrylens/internal/audit/wire"
	"github.com/retrylens/retrylens/internal/enforce"
)

// decide asks the gate about a model request. A tool's is never held back: a write that is
// half done is worse than a dollar.
func (x *exchange) decide() *enforce.Refusal {
	gate := x.proxy.Gate
	if gate == nil || x.api == nil || !gate.Armed() {
		return nil
	}
	asked := x.asked()
	if asked == nil {
		return nil
	}
	x.ticket = gate.Admit(x.request.Context(), enforce.Request{
		Run: x.trace().String(), Untraced: !x.parent.IsValid(),
		Task: x.claim.task(), Scope: x.claim.scope(x.proxy.Scope), Fallback: x.upstream.service,
		Provider: x.upstream.provider, Model: cmp.Or(asked.Model, x.upstream.Name), Path: x.target.Path,
		Bytes: int(max(x.request.ContentLength, 0)), Prompt: string(x.fingerprint[:]), Resend: isDeclaredResend(x.request.Header),
	})
	return x.ticket.Refusal()
}

// block answers in the upstream's place.
func (x *exchange) block(w http.ResponseWriter, refusal *enforce.Refusal) {
	// A client that is still sending would see a broken connection, and try again.
	_, _ = io.Copy(io.Discard, x.request.Body)
	x.status, x.header = refusal.Status, refusal.Header
	x.meter = wire.NewMeter(x.api, x.status, x.header)
	_, _ = x.meter.Write(refusal.Body)
	x.progress(len(refusal.Body), io.EOF)
	maps.Copy(w.Header(), refusal.Header)
	w.WriteHeader(refusal.Status)
	_, _ = w.Write(refusal.Body)
}
