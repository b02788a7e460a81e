package demo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/retrylens/retrylens/internal/demo/agent"
	"github.com/retrylens/retrylens/internal/demo/scripted"
)

const searches = 20

// wasteScenes show the repeats that people pay for. Each is followed by a healthy twin.
var wasteScenes = []scene{
	{name: "the same search again and again", weight: 2, rules: []string{"no-progress-loop"}, play: func(ctx context.Context, s *stage) {
		same := slices.Repeat([]scripted.Reply{call(searchArchive, `{"id":"lamp recall"}`)}, searches)
		id := s.searcher().run(ctx, append(same, say("I found nothing about a recall."))...)
		s.highlight(func(h *Highlights) { h.Loop = cmp.Or(h.Loop, id) })
	}},
	{name: "many different searches", weight: 1, play: func(ctx context.Context, s *stage) {
		u := s.searcher()
		var replies []scripted.Reply
		for week := range searches / 2 {
			topic := fmt.Sprint("lamp week ", week+1)
			u.backend.Data["articles"] = append(u.backend.Data["articles"], scripted.Item{"id": topic, "hits": 0})
			replies = append(replies, call(searchArchive, `{"id":"`+topic+`"}`))
		}
		u.run(ctx, append(replies, say("The press has not written about it."))...)
	}},

	{name: "prose in place of JSON", weight: 4, rules: []string{"answer-reasked"}, play: func(ctx context.Context, s *stage) {
		answerAsJSON(ctx, s, 2)
	}},
	{name: "JSON at the first try", weight: 4, play: func(ctx context.Context, s *stage) { answerAsJSON(ctx, s, 0) }},

	{name: "the agent is run again", weight: 2, rules: []string{"work-redone"}, play: func(ctx context.Context, s *stage) {
		failFourthTurn(ctx, s, 0)
	}},
	{name: "only the failed turn is tried again", weight: 2, play: func(ctx context.Context, s *stage) { failFourthTurn(ctx, s, 2) }},

	{name: "a job is delivered twice", rules: []string{"duplicate-write", "work-redone"}, play: func(ctx context.Context, s *stage) {
		task := refundFromQueue(ctx, s, errors.New("the ticket could not be closed: connection lost"), nil)
		s.highlight(func(h *Highlights) { h.Redelivered = task })
	}},
	{name: "a job is delivered once", weight: 4, play: func(ctx context.Context, s *stage) { refundFromQueue(ctx, s, nil) }},
}

// searcher is quick, so that its many turns do not hold the opening up.
func (s *stage) searcher() *setup {
	u := s.setUp(research)
	u.TracesPrompts, u.provider.Latency = true, 120*time.Millisecond
	return u
}

func answerAsJSON(ctx context.Context, s *stage, proseAnswers int32) {
	u := s.setUp(research)
	u.TracesPrompts, u.WantsJSON = true, true
	u.ModelRetries.App = agent.Retry{Tries: 3, Wait: 200 * time.Millisecond}
	var asked atomic.Int32
	u.runWith(ctx, func(scripted.Conversation) scripted.Reply {
		if asked.Add(1) <= proseAnswers {
			return say("Certainly! Here is the summary that you asked for.")
		}
		return say(`{"sku":"LAMP-7","trend":"up"}`)
	})
}

// failFourthTurn has the application run the whole agent again, unless the SDK's retries save the turn.
func failFourthTurn(ctx context.Context, s *stage, sdkRetries int) {
	u := s.setUp(research)
	u.TracesPrompts, u.job.Task = true, "report-"+u.order
	u.Reruns, u.ModelRetries.SDK = agent.Retry{Tries: 2, Wait: 300 * time.Millisecond}, sdkRetries
	u.provider.Faults = append(scripted.OK.Times(3), unavailable)
	u.run(ctx, productReport...)
}

// refundFromQueue delivers one job once for each way in which its last step ends, and returns its task.
func refundFromQueue(ctx context.Context, s *stage, endings ...error) (task string) {
	u := s.setUp(billing)
	u.TracesPrompts, u.job.Task, u.job.Message = true, "refund-"+u.order, "msg-"+u.order
	for _, u.job.Afterwards = range endings {
		u.run(ctx, call(getRate, `{"id":"EUR-USD"}`), call(issueRefund, payment), say("Refunded."))
	}
	return u.job.Task
}
