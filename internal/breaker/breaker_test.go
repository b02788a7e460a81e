package breaker_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/retrylens/retrylens/internal/breaker"
	"github.com/retrylens/retrylens/internal/run"
)

// replay reads one sign a second from a script, and writes each outage as
// "name start-end trip|found rejected/reopenings".
func replay(script string) string {
	var signs []breaker.Sign
	at := time.Unix(0, 0)
	for word := range strings.FieldsSeq(script) {
		word, instance, _ := strings.Cut(word, "@")
		sign := breaker.Sign{RunID: fmt.Sprint(at.Unix()), Caller: breaker.Key{Service: "shop", Instance: instance, Name: "get_stock"}, At: at, Sent: at}
		event := &run.BreakerEvent{Service: "shop", Instance: instance, Name: "stock"}
		switch word {
		case "ok", "fail":
			sign.Failed = word == "fail"
		case "db":
			event.Name, event.Change, sign.Event, sign.Caller.Name = "db", run.BreakerOpened, event, ""
		case "pybreaker":
			event.Name, event.Change, event.From, event.Library, sign.Event = "get_stock", run.BreakerOpened, run.BreakerClosed, word, event
		case "slow-ok":
			sign.Sent = time.Unix(0, 0)
		case "reject":
			event.Name, event.Change, sign.Event = "get_stock", run.BreakerRejected, event
		case "silence":
			at = at.Add(2 * time.Hour)
			continue
		default:
			change, from, _ := strings.Cut(word, "<")
			event.Change, event.From, sign.Event, sign.Caller.Name = run.BreakerChange(change), run.BreakerChange(from), event, ""
		}
		signs, at = append(signs, sign), at.Add(time.Second)
	}
	var outages []string
	for _, history := range breaker.Replay(signs) {
		for _, o := range history.Outages {
			o = o.Within(func(time.Time) bool { return true })
			kind := map[bool]string{true: "trip", false: "found"}[o.Trip]
			outages = append(outages, fmt.Sprintf("%s %d-%d %s %d/%d", history.Name, o.Start.Unix(), o.End.Unix(), kind, o.Rejected, o.Reopenings))
		}
	}
	return strings.Join(outages, "; ")
}

func TestReplay(t *testing.T) {
	for script, want := range map[string]string{
		"fail fail ok":                            "",
		"fail reject reject reject ok":            "get_stock 1-4 trip 3/0",
		"reject fail reject ok":                   "get_stock 0-3 trip 2/1",
		"reject ok fail reject":                   "get_stock 0-1 trip 1/0; get_stock 3-3 trip 1/0",
		"fail reject slow-ok reject":              "get_stock 1-3 trip 2/0",
		"reject@a reject@b ok@b reject@a":         "get_stock 0-3 trip 2/0; get_stock 1-2 trip 1/0",
		"reject silence reject":                   "get_stock 0-0 trip 1/0; get_stock 7201-7201 trip 1/0",
		"open reject half_open open reject":       "stock 0-4 trip 2/1",
		"open half_open closed open":              "stock 0-2 trip 0/0; stock 3-3 trip 0/0",
		"open open<closed":                        "stock 0-0 trip 0/0; stock 1-1 trip 0/0",
		"open reject ok open<half_open":           "stock 0-3 trip 1/1",
		"half_open open closed":                   "stock 0-2 found 0/1",
		"open reject half_open ok ok closed fail": "stock 0-5 trip 1/0",
		"open silence closed":                     "stock 0-7201 trip 0/0",
		"open silence reject":                     "stock 0-7201 trip 1/0",
		"open silence open":                       "stock 0-0 trip 0/0; stock 7201-7201 trip 0/0",
		"open reject ok":                          "stock 0-2 trip 1/0",
		"open reject ok closed":                   "stock 0-3 trip 1/0",
		"open reject ok reject closed":            "stock 0-4 trip 2/0",
		"db ok reject ok":                         "db 0-0 trip 0/0; get_stock 2-3 trip 1/0",
		"fail db ok reject":                       "db 1-3 trip 1/0",
		"pybreaker reject ok reject":              "get_stock 0-2 trip 1/0; get_stock 3-3 trip 1/0",
		"pybreaker silence reject":                "get_stock 0-0 trip 0/0; get_stock 7201-7201 trip 1/0",
	} {
		if got := replay(script); got != want {
			t.Errorf("%s\n got %s\nwant %s", script, got, want)
		}
	}
}
