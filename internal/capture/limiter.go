package capture

import (
	"context"
	"crypto/rand"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/retrylens/retrylens/internal/audit"
	"github.com/retrylens/retrylens/internal/audit/dialect"
	"github.com/retrylens/retrylens/internal/enforce"
	"github.com/retrylens/retrylens/internal/evidence"
)

const (
	allClearVariable = "RETRYLENS_ALL_CLEAR"
	// firstAnswerWait is how long after the start a model request waits for the server's budgets and stops.
	firstAnswerWait = time.Second
	// ticketLife frees the reservation of a request whose end a hook had to drop.
	ticketLife = 15 * time.Minute
)

// A limiter puts the hooks' model requests before a gate. A nil one has no budget and no server.
type limiter struct {
	gate    *enforce.Gate
	options Options
	// server is nil without one.
	server enforce.Source
	// allClear is a file that exists while no limit or stop is in force. Hooks then ask nothing.
	allClear string
	ready    chan struct{}
	recent   *recentRuns

	mu      sync.Mutex
	tickets map[evidence.SpanID]*admitted
	tally   tally
}

type admitted struct {
	// ticket is nil while the gate decides.
	ticket *enforce.Ticket
	pid    int
	since  time.Time
}

// A decision is the relay's answer to a hook, which puts the attributes on the request's span.
type decision struct {
	Attributes map[string]string `json:"attributes"`
	Refusal    *refusal          `json:"refusal,omitempty"`
}

type refusal struct {
	Status  int               `json:"status"`
	Headers map[string]string `json:"headers"`
	Body    string            `json:"body"`
}

func newLimiter(options Options, forwarder *forwarder, h *hooks) *limiter {
	if forwarder == nil && len(options.Budgets) == 0 {
		return nil
	}
	l := &limiter{
		gate: enforce.New(options.Audit.Prices, options.Budgets...), options: options, ready: make(chan struct{}),
		allClear: filepath.Join(h.home, "all-clear-"+rand.Text()), recent: newRecentRuns(options),
		tickets: map[evidence.SpanID]*admitted{}, tally: tally{options: options},
	}
	if forwarder != nil {
		l.server = enforce.Remote{URL: forwarder.address.String(), Token: options.Token}
	}
	return l
}

// follow keeps the server's budgets and stops, and the file that says there are none, up to date.
func (l *limiter) follow(ctx context.Context) {
	if l == nil {
		return
	}
	beReady := sync.OnceFunc(func() { close(l.ready) })
	if l.server == nil {
		beReady()
		return
	}
	time.AfterFunc(firstAnswerWait, beReady)
	defer inBackground(func(ctx context.Context) {
		_ = l.gate.Sync(ctx, l.server) // A server that is away blocks nothing.
		beReady()
		l.gate.Follow(ctx, l.server)
	})()
	defer func() { _ = os.Remove(l.allClear) }()
	select {
	case <-ctx.Done():
		return
	case <-l.ready:
	}
	for ticks := time.Tick(checkEvery); ; {
		// If either fails, the hooks ask more than they need to.
		if l.gate.Armed() {
			_ = os.Remove(l.allClear)
		} else if _, err := os.Stat(l.allClear); err != nil {
			_ = os.WriteFile(l.allClear, nil, 0o600)
		}
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
	}
}

// prepare returns once the gate knows all that can be known.
func (l *limiter) prepare() {
	<-l.ready
	l.recent.audit(l.gate)
}

// decide takes the open spans of a model request's runs, and last its own.
func (l *limiter) decide(ctx context.Context, spans []evidence.Record) decision {
	span := &spans[len(spans)-1]
	entry := &admitted{pid: pidOf(span), since: time.Now()}
	l.mu.Lock()
	l.tickets[span.ID] = entry
	l.mu.Unlock()

	l.prepare()
	ticket := l.gate.Admit(ctx, l.requestOf(spans))
	l.mu.Lock()
	entry.ticket = ticket
	if l.tickets[span.ID] == nil || ctx.Err() != nil || ticket.Blocked() {
		delete(l.tickets, span.ID)
		ticket.Settle(enforce.Outcome{})
	}
	l.mu.Unlock()
	return decisionOf(ticket)
}

func (l *limiter) requestOf(spans []evidence.Record) enforce.Request {
	span := &spans[len(spans)-1]
	facts, around := dialect.Read(span), audit.Run(spans, l.options.Audit)
	request := enforce.Request{
		Run: span.Trace.String(), Task: around.Task, Scope: around.Scope(), Provider: facts.Target.Provider, Model: facts.Target.Name,
		Prompt: span.Attrs.First(evidence.PromptHash, evidence.HookRequestHash), Resend: facts.HTTP.SDKRetry > 0,
	}
	request.Bytes, _ = strconv.Atoi(span.Attrs.Get("http.request.body.size"))
	if address, err := url.Parse(facts.HTTP.URL); err == nil {
		request.Path = address.Path
	}
	return request
}

func decisionOf(ticket *enforce.Ticket) decision {
	var stamp evidence.Attrs
	ticket.Stamp(&stamp)
	decided := decision{Attributes: map[string]string{}}
	for _, attr := range stamp {
		decided.Attributes[attr.Key] = attr.Value
	}
	if refused := ticket.Refusal(); refused != nil {
		decided.Refusal = &refusal{refused.Status, map[string]string{}, string(refused.Body)}
		for name := range refused.Header {
			decided.Refusal.Headers[strings.ToLower(name)] = refused.Header.Get(name)
		}
	}
	return decided
}

// settle takes a span of the hooks that has ended.
func (l *limiter) settle(span *evidence.Record) {
	if l == nil {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if entry := l.tickets[span.ID]; entry != nil && entry.ticket != nil {
		failed := !isUnsent(span) && dialect.Read(span).Error.Failed
		entry.ticket.Settle(enforce.Outcome{Answer: span.Attrs.Get(evidence.Answer), Failed: failed})
	}
	delete(l.tickets, span.ID)
}

// note takes every record that will not change any more, the private tap's too.
func (l *limiter) note(record *evidence.Record) {
	if l == nil {
		return
	}
	l.recent.add(record)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.tally.add(record)
}

// sweep frees what dead processes had reserved.
func (l *limiter) sweep(now time.Time) {
	if l == nil {
		return
	}
	l.recent.audit(l.gate)
	l.recent.forget(now)
	l.mu.Lock()
	defer l.mu.Unlock()
	for id, entry := range l.tickets {
		if entry.ticket != nil && (now.Sub(entry.since) > ticketLife || !isAlive(entry.pid)) {
			entry.ticket.Settle(enforce.Outcome{Failed: true})
			delete(l.tickets, id)
		}
	}
}

// refusals is a sentence, or empty if there was none.
func (l *limiter) refusals() string {
	if l == nil {
		return ""
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.tally.refusals()
}

// isUnsent reports whether a request was given up while the gate decided. It was no attempt.
func isUnsent(span *evidence.Record) bool { return span.Attrs.Get(evidence.HookUnsent) == "true" }

func pidOf(span *evidence.Record) int {
	pid, _ := strconv.Atoi(span.Origin.Resource.Get("process.pid"))
	return pid
}
