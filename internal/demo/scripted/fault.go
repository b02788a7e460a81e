// Package scripted is a faulty model provider and a faulty tool backend. Both are HTTP handlers
// that follow a script and keep a ledger of what really reached them, to hold an audit against.
package scripted

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"time"
)

// Fault is what a server does with one request. The zero value answers at once.
type Fault struct {
	// Delay passes before the answer. The work is done, and billed, even if the client leaves.
	Delay time.Duration
	// Status refuses the request, with Code and Message in an OpenAI-style error body.
	Status        int
	Code, Message string
	RetryAfter    time.Duration

	kind    kind
	forever bool
}

type kind int

const (
	answer kind = iota
	hang
	loseAnswer
	reset
	cut
	firstPage
	stale
)

// The faults that need no parameter.
var (
	// OK answers.
	OK = Fault{}
	// Hang does no work and stays silent until the client leaves.
	Hang = Fault{kind: hang}
	// LoseAnswer does the work, then stays silent until the client leaves.
	LoseAnswer = Fault{kind: loseAnswer}
	// Reset does the work, then closes the connection without an answer.
	Reset = Fault{kind: reset}
	// Cut closes the connection halfway through a model's answer. Half of the output is billed.
	Cut = Fault{kind: cut}
	// FirstPage leaves the cursor out of a list that has more pages.
	FirstPage = Fault{kind: firstPage}
	// Stale answers a list from a copy that is a day old.
	Stale = Fault{kind: stale}
)

// Status refuses a request with an HTTP status.
func Status(code int) Fault { return Fault{Status: code} }

// RateLimited refuses a request with 429 and a Retry-After.
func RateLimited(wait time.Duration) Fault {
	return Fault{Status: http.StatusTooManyRequests, Code: "rate_limit_exceeded", RetryAfter: wait}
}

// Forever makes f the fault of this request and of all that follow.
func (f Fault) Forever() Fault {
	f.forever = true
	return f
}

// Times is a script of n requests with this fault.
func (f Fault) Times(n int) Script { return slices.Repeat(Script{f}, n) }

// Script holds one fault for each request, in order. Requests past its end are answered.
type Script []Fault

func (s Script) at(request int) Fault {
	for i, fault := range s {
		if i == request || fault.forever {
			return fault
		}
	}
	return OK
}

// works reports whether the server does what was asked.
func (f Fault) works() bool { return f.Status == 0 && f.kind != hang }

// slowed adds a server's latency, of which a refusal takes a tenth.
func (f Fault) slowed(latency time.Duration) Fault {
	if !f.works() {
		latency /= 10
	}
	f.Delay += latency
	return f
}

// longestSilence bounds a silence towards a client that has no timeout.
const longestSilence = time.Minute

// intercept plays the fault and reports whether that was the whole answer.
// The request's body must have been read, or net/http does not notice that the client left.
func (f Fault) intercept(w http.ResponseWriter, r *http.Request) bool {
	silent := f.kind == hang || f.kind == loseAnswer
	wait := f.Delay
	if silent {
		wait = longestSilence
	}
	select {
	case <-r.Context().Done():
		return true
	case <-time.After(wait):
	}
	if silent || f.kind == reset {
		panic(http.ErrAbortHandler)
	}
	if f.Status == 0 {
		return false
	}
	if f.RetryAfter > 0 {
		w.Header().Set("Retry-After", strconv.FormatFloat(f.RetryAfter.Seconds(), 'f', -1, 64))
	}
	writeError(w, f.Status, f.Code, cmp.Or(f.Message, http.StatusText(f.Status)))
	return true
}

type object = map[string]any

func writeError(w http.ResponseWriter, status int, code, message string) {
	writeJSON(w, status, object{"error": object{"code": code, "message": message}})
}

func writeJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // fails only when the client has left
}
