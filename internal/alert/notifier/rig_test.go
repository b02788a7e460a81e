package notifier_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/retrylens/retrylens/internal/alert"
	"github.com/retrylens/retrylens/internal/app"
	"github.com/retrylens/retrylens/internal/app/apptest"
	"github.com/retrylens/retrylens/internal/audit/audittest"
	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/store/engine/enginetest"
)

func TestMain(m *testing.M) { os.Exit(enginetest.Run(m)) }

// rig is a server whose notifier the test steps by hand, and a receiver.
type rig struct {
	*apptest.Server
	t        *testing.T
	receiver string

	mutex sync.Mutex
	// answers are the next statuses. After them comes 200.
	answers []int
	ids     []string
	notices []alert.Notice
}

func newRig(t *testing.T) *rig {
	t.Parallel()
	r := &rig{t: t, Server: apptest.Start(t, func(o *app.Options) { o.NoNotify = true })}
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		var body struct{ Data alert.Notice }
		_ = json.NewDecoder(request.Body).Decode(&body)
		r.mutex.Lock()
		defer r.mutex.Unlock()
		r.ids, r.notices = append(r.ids, request.Header.Get("webhook-id")), append(r.notices, body.Data)
		if len(r.answers) > 0 {
			w.Header().Set("Retry-After", "600")
			w.WriteHeader(r.answers[0])
			r.answers = r.answers[1:]
		}
	}))
	t.Cleanup(receiver.Close)
	r.receiver = receiver.URL
	return r
}

func (r *rig) check(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) save(draft alert.Draft) alert.Trigger {
	r.t.Helper()
	if draft.Metric != "" {
		draft.Event = alert.BudgetExceeded
	}
	draft.Notify = []alert.ChannelDraft{{Type: alert.Webhook, Access: alert.Access{URL: r.receiver}}}
	saved, err := r.Notifier.Save(r.t.Context(), "", &draft, "")
	r.check(err)
	return saved
}

// expect steps the notifier, and checks that one request came for each wanted text, and holds it.
func (r *rig) expect(wanted ...string) []alert.Notice {
	r.t.Helper()
	r.WaitAudited()
	r.check(r.Notifier.Step(r.t.Context()))
	r.mutex.Lock()
	defer r.mutex.Unlock()
	notices := r.notices
	r.notices = nil
	var got []string
	for _, n := range notices {
		got = append(got, n.Title+" "+n.Alerts[0].Cause+" "+n.Alerts[0].URL)
	}
	slices.Sort(got)
	if !slices.EqualFunc(got, wanted, strings.Contains) {
		r.t.Fatalf("received %q, want %q", got, wanted)
	}
	return notices
}

// trace is a run of the service "support" that has just ended, with the given number as its id.
func trace(number int, build func(root audittest.Span)) []evidence.Record {
	root := audittest.Root(1000)
	root.Trace = evidence.TraceID{14: byte(number >> 8), 15: byte(number)}
	build(root)
	records := root.Records()
	shift := time.Now().UnixNano() - root.End
	for i := range records {
		records[i].Start, records[i].End = records[i].Start+shift, records[i].End+shift
	}
	return records
}

// retrying is a run in which a tool's request fails so many times, and then succeeds.
func retrying(number, failures int, rootAttrs ...string) []evidence.Record {
	return trace(number, func(root audittest.Span) {
		tool := root.With(rootAttrs...).Tool("get_order", "{}", 0, 900)
		for i := range failures {
			tool.HTTP("GET", "http://shop.test/orders", 503, 20*i, 20*i+10)
		}
		tool.HTTP("GET", "http://shop.test/orders", 200, 800, 810)
	})
}

func unknownWrite(number int) []evidence.Record {
	return trace(number, func(root audittest.Span) {
		root.Tool("send_email", "{}", 0, 900).Fails("timeout").HTTP("POST", "http://shop.test/emails", 0, 0, 800)
	})
}

func (r *rig) importRecords(records ...[]evidence.Record) {
	r.t.Helper()
	r.check(r.App.Import(r.t.Context(), func(use func([]evidence.Record) error) error { return use(slices.Concat(records...)) }))
}
