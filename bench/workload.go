package main

import (
	"iter"
	"math/rand/v2"
	"slices"
	"time"
)

// workload is a seeded stream of agent traces. Both sides get the same bytes.
type workload struct {
	seed uint64
	// spans is a lower bound: the last run is sent whole.
	spans, perExport, connections int
	// The runs start evenly from start, over about period.
	start  time.Time
	period time.Duration
	// gap is the pause between two exports, and zero in a flood.
	gap time.Duration
	// promptBytes is the size of the prompt on each model span.
	promptBytes int
	// oneRun puts all spans in a single trace.
	oneRun bool
	// dense is the second load, of which nearly every span is an attempt.
	dense bool
}

// ledger is what the agents of a workload really did. The JSON names are those of /api/v1/totals.
type ledger struct {
	Spans         int `json:"-"`
	Runs          int `json:"runs"`
	ModelAttempts int `json:"model_attempts"`
	ToolAttempts  int `json:"tool_attempts"`
	Retries       int `json:"retries"`
	InputTokens   int `json:"input_tokens"`
}

// exports yields the requests and adds what they hold to sent. As with an SDK, spans leave in
// the order in which they end, so runs that overlap are spread over several exports.
func (w workload) exports(sent *ledger) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		random := rand.New(rand.NewPCG(w.seed, 0))
		prose := prose(random, 50*w.promptBytes)
		var open []span
		for made := 0; made < w.spans || len(open) > 0; {
			now := w.start.Add(time.Duration(float64(w.period) * float64(made) / float64(w.spans)))
			if made < w.spans {
				a := agent{Rand: random, workload: &w, ledger: sent, prose: prose, now: now}
				a.run()
				made, sent.Spans, open = made+len(a.spans), sent.Spans+len(a.spans), append(open, a.spans...)
			}
			last := made >= w.spans
			if len(open) < 2*w.perExport && !last {
				continue
			}
			slices.SortFunc(open, func(a, b span) int { return a.end.Compare(b.end) })
			for len(open) > 0 && (last || len(open) >= w.perExport && open[w.perExport-1].end.Before(now)) {
				size := min(w.perExport, len(open))
				if !yield(w.export(open[:size])) {
					return
				}
				open = open[size:]
			}
		}
	}
}

// prose makes text of invented words with Zipf's frequencies, which compresses as language does.
func prose(random *rand.Rand, size int) string {
	const vocabulary = 20_000
	words := make([]string, vocabulary)
	for i := range words {
		words[i] = draw(random, "eeettaaooiinnsshrdlucmfwypvbg", 2+random.IntN(7)) + " "
	}
	ranks := rand.NewZipf(random, 1.1, 2, vocabulary-1)
	var text []byte
	for len(text) < size {
		text = append(text, words[ranks.Uint64()]...)
	}
	return string(text)
}

func draw(random *rand.Rand, alphabet string, length int) string {
	text := make([]byte, length)
	for i := range text {
		text[i] = alphabet[random.IntN(len(alphabet))]
	}
	return string(text)
}
