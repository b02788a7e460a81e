package notifier_test

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/retrylens/retrylens/internal/alert"
	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/scope"
)

// silence starts one, and returns what ends it.
func (r *rig) silence(s alert.Silence) (end func()) {
	s.ID, s.Until = fmt.Sprint(time.Now().UnixNano()), time.Now().Add(time.Hour)
	r.check(r.Store.WriteSilence(r.t.Context(), s))
	return func() {
		s.Until = time.Now()
		r.check(r.Store.WriteSilence(r.t.Context(), s))
	}
}

func (r *rig) request(method, path string, status int) string {
	r.t.Helper()
	request, err := http.NewRequest(method, r.URL+path, nil)
	r.check(err)
	answer, err := http.DefaultClient.Do(request)
	r.check(err)
	defer answer.Body.Close()
	body, err := io.ReadAll(answer.Body)
	if err != nil || answer.StatusCode != status {
		r.t.Fatalf("%s %s: %s, %v: %.300s", method, path, answer.Status, err, body)
	}
	return string(body)
}

func TestNothingLeaksThroughASilence(t *testing.T) {
	r := newRig(t)
	loud := r.save(alert.Draft{Name: "Loud", Metric: "retries", Limit: "1"})
	r.save(alert.Draft{Name: "Writes", Event: alert.UnknownWrite})
	byUser := func(number int, user string) []evidence.Record { return retrying(number, 2, "user.id", user) }

	// A message that is being retried waits, and holds up no other on its channel.
	r.answers = []int{503}
	r.Write(retrying(1, 2)...)
	r.expect("Loud: A run")
	end := r.silence(alert.Silence{TriggerID: loud.ID})
	r.Notifier.Shift(11 * time.Minute)
	r.Write(unknownWrite(2)...)
	r.expect("Writes:")
	if page := r.request("GET", "/alerts", 200); !strings.Contains(page, "Waits for a silence to end") {
		t.Error("the log does not say why the message waits")
	}
	end()
	r.expect("Loud: A run")

	// Of a message about two users, only the silenced one's part waits.
	r.answers = []int{503}
	r.Write(slices.Concat(byUser(3, "anna"), byUser(4, "bo"))...)
	r.expect("Loud: 2 alerts")
	end = r.silence(alert.Silence{Scope: scope.Scope{User: "anna"}})
	r.Notifier.Shift(11 * time.Minute)
	r.expect("/runs/00000000000000000000000000000004")
	end()
	r.expect("/runs/00000000000000000000000000000003")

	// The third message of the hour makes the next wait, until after the silence.
	r.Write(retrying(5, 2)...)
	r.expect("Loud: A run")
	end = r.silence(alert.Silence{})
	r.Write(retrying(6, 2)...)
	r.expect()
	end()
	r.Write(retrying(7, 2)...)
	r.expect()
	r.Notifier.Shift(time.Minute)
	r.expect("Loud: A run of support reached 2 retries")
}

func TestAFailedMessageIsMarkedAndCanBeSentAgain(t *testing.T) {
	r := newRig(t)
	saved := r.save(alert.Draft{Name: "Loud", Metric: "retries", Limit: "1"})
	undelivered := func() (failures []alert.Failure) {
		var list struct{ Alerts []alert.Alert }
		r.GetJSON("/api/v1/alerts", &list)
		for _, a := range list.Alerts {
			failures = append(failures, a.Undelivered...)
		}
		return failures
	}
	r.answers = []int{404}
	var runs []evidence.Record
	for number := range 22 {
		runs = append(runs, retrying(number+1, 2)...)
	}
	r.Write(runs...)
	r.expect("Loud: 22 alerts")
	failures := undelivered()
	if len(failures) != 22 || failures[0].Result != "404 Not Found" {
		t.Fatalf("the list marks %+v", failures)
	}

	// The URL is put right two days later, and the receiver is then down once.
	r.Notifier.Shift(48 * time.Hour)
	draft := saved.Draft()
	draft.Notify = []alert.ChannelDraft{{Type: alert.Webhook, Name: new(" On-call "), Access: alert.Access{URL: r.receiver + "/right"}}}
	_, err := r.Notifier.Save(t.Context(), saved.ID, &draft, "")
	r.check(err)
	if page := r.request("GET", "/alerts", 200); !strings.Contains(page, "not delivered") || !strings.Contains(page, "<b>On-call</b>") {
		t.Error("the page lacks the mark or the channel's name")
	}
	resend := "/api/v1/deliveries/" + failures[0].MessageID + "/resend"
	r.answers = []int{503}
	r.request("POST", resend, http.StatusAccepted)
	r.request("POST", resend, http.StatusConflict)
	r.expect("Loud: 22 alerts")
	r.Notifier.Shift(11 * time.Minute)
	r.expect("Loud: 22 alerts")
	if failures := undelivered(); len(failures) > 0 || len(slices.Compact(r.ids)) != 1 {
		t.Errorf("%+v are left, and the ids were %v", failures, r.ids)
	}
	r.request("POST", "/api/v1/deliveries/none/resend", http.StatusNotFound)
}
