package crossrun_test

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/retrylens/retrylens/internal/audit/audittest"
	"github.com/retrylens/retrylens/internal/audit/crossrun"
	"github.com/retrylens/retrylens/internal/run"
	"github.com/retrylens/retrylens/internal/store/compact"
)

// archive stands in for the store, and gives no more than it is asked for.
type archive struct {
	runs  map[string]*run.Run
	filed map[crossrun.Key][]*crossrun.Summary
	// entries holds each run's marks.
	entries map[string]crossrun.Entry
}

func (a *archive) of(runs []*run.Run) crossrun.Archive {
	var ids []string
	for _, r := range runs {
		ids = append(ids, r.ID)
	}
	return crossrun.Archive{
		Nearest: a.nearest,
		Sharing: func(keys []crossrun.Key) (map[crossrun.Key][]*crossrun.Summary, error) {
			return a.sharing(keys, ids), nil
		},
		FirstSuccesses: func(gaps []crossrun.Gap) ([]crossrun.Success, error) { return a.firstSuccesses(gaps, ids), nil },
	}
}

func (a *archive) sharing(keys []crossrun.Key, but []string) map[crossrun.Key][]*crossrun.Summary {
	found := map[crossrun.Key][]*crossrun.Summary{}
	for id, entry := range a.entries {
		for _, key := range keys {
			if slices.Contains(but, id) || !slices.Contains(entry.Marks, key) {
				continue
			}
			var unfiled []*crossrun.Summary
			for _, summary := range crossrun.Summarise(a.runs[id]) {
				if entry.Unfiled && slices.Contains(summary.Keys, key) && !slices.ContainsFunc(a.filed[key], func(s *crossrun.Summary) bool { return s.Run == id }) {
					unfiled = append(unfiled, asStored(summary))
				}
			}
			found[key] = append(found[key], unfiled...)
		}
	}
	return found
}

func (a *archive) nearest(wants []crossrun.Want) (map[crossrun.Key][]*crossrun.Summary, error) {
	found := map[crossrun.Key][]*crossrun.Summary{}
	for _, want := range wants {
		line := a.filed[want.Key]
		middle, _ := slices.BinarySearchFunc(line, want.At, func(s *crossrun.Summary, at int64) int { return cmp.Compare(s.At.UnixNano(), at) })
		for _, summary := range line[max(middle-want.Nearest, 0):min(middle+want.Nearest, len(line))] {
			if summary.At.Sub(time.Unix(0, want.At)).Abs() <= want.Key.Reach {
				found[want.Key] = append(found[want.Key], summary)
			}
		}
	}
	return found, nil
}

func (a *archive) firstSuccesses(gaps []crossrun.Gap, but []string) (found []crossrun.Success) {
	for _, gap := range gaps {
		var first *crossrun.Success
		for _, r := range a.runs {
			for _, call := range r.Calls {
				last := call.Last()
				if at := last.Start.UnixNano(); last.Failure == "" && call.Target.Name == gap.Target && (gap.OfInstance || len(call.Attempts) == 1) &&
					at >= gap.At && !slices.Contains(but, r.ID) && (first == nil || at < first.At) {
					first = &crossrun.Success{Gap: gap, Run: r.ID, End: last.End.UnixNano()}
					first.At = at
				}
			}
		}
		if first != nil {
			found = append(found, *first)
		}
	}
	return found
}

var stored = compact.For[crossrun.Summary]()

func asStored(summary *crossrun.Summary) *crossrun.Summary {
	encoded, _ := stored.Append(nil, summary)
	copied, _ := stored.Decode(encoded)
	copied.Run, copied.At = summary.Run, summary.At
	return copied
}

// take reviews and stores runs, and returns the ids of those that they outdate.
func (a *archive) take(t *testing.T, runs []*run.Run) []string {
	review := crossrun.NewReview(runs)
	err := review.Read(a.of(runs))
	if err != nil {
		t.Fatal(err)
	}
	outdated := review.Apply()
	for _, r := range runs {
		if a.runs[r.ID] != nil {
			for key, line := range a.filed {
				a.filed[key] = slices.DeleteFunc(line, func(s *crossrun.Summary) bool { return s.Run == r.ID })
			}
		}
		a.runs[r.ID] = r
	}
	var summaries []*crossrun.Summary
	entries := review.Entries()
	for _, r := range runs {
		a.entries[r.ID], summaries = entries[r.ID], append(summaries, entries[r.ID].Summaries...)
	}
	for _, summary := range summaries {
		copied := asStored(summary)
		for _, key := range summary.Keys {
			at, _ := slices.BinarySearchFunc(a.filed[key], copied, func(a, b *crossrun.Summary) int { return a.At.Compare(b.At) })
			a.filed[key] = slices.Insert(a.filed[key], at, copied)
		}
	}
	return outdated
}

func newArchive() *archive {
	return &archive{runs: map[string]*run.Run{}, filed: map[crossrun.Key][]*crossrun.Summary{}, entries: map[string]crossrun.Entry{}}
}

// scripted audits the run at a position in a script. Beside the letters of stockRuns, j retries after a second,
// w is a write that times out, W that write again, o another that times out, and l looks the first up.
// b and c are a breaker that names no target, opening and closing.
func scripted(script string, i int) *run.Run {
	at := 10_000 * i
	root := audittest.Root(at+9000).With("session.id", "task")
	root.Start += int64(at) * 1e6
	switch letter := script[i]; letter {
	case 'j':
		tool := root.Tool("get_stock", "{}", at, at+2000)
		tool.HTTP("GET", stock, 503, at, at+10)
		tool.HTTP("GET", stock, 200, at+1010, at+1020)
	case 'w':
		root.Tool("send_email", mail, at, at+100).Fails("timeout").HTTP("POST", emails, 0, at+1, at+99)
	case 'o':
		root.Tool("send_email", fmt.Sprintf(`{"to":%d}`, i), at, at+100).Fails("timeout").HTTP("POST", emails, 0, at+1, at+99)
	case 'W':
		root.Tool("send_email", mail, at, at+100).HTTP("POST", emails, 201, at+1, at+99)
	case 'b', 'c':
		change := map[byte]string{'b': "opened", 'c': "closed"}[letter]
		// It comes as the run before fails, if that one does.
		root.Log("app", "", at-9900).With("event.name", "retrylens.breaker."+change, "retrylens.breaker.name", "db")
	case 'l':
		root.Tool("outbox", "{}", at, at+100).HTTP("GET", emails+"?to=anna", 200, at+1, at+99)
	default:
		stockRuns(string(letter))[0](root, at)
	}
	r := root.Audit(nil)
	r.ID = fmt.Sprintf("%05d", i)
	return r
}

func gist(r *run.Run) string {
	text := fmt.Sprint(r.BreakerTrips, " trips")
	for _, found := range r.Findings {
		text += " " + found.Rule
	}
	for _, write := range r.Cases {
		text += fmt.Sprint(" ", write.Step, write.AtLeast, write.AtMost, write.RepeatedIn)
	}
	return text
}

func TestRunsInAnyOrderAndBatchesConcludeAsAllAtOnce(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for round := range 150 {
		letters := []string{"ffffffffs", "ffffffffffffffffffffsnr", "rrrrrrfs", "jjjjfs", "wWlos", "ffffjjsrwWl", "fffrrrsbc"}[round%7]
		var script string
		for range 1 + random.IntN(50) {
			script += string(letters[random.IntN(len(letters))])
		}
		var atOnce []*run.Run
		for i := range script {
			atOnce = append(atOnce, scripted(script, i))
		}
		crossrun.Amend(atOnce)

		a, order := newArchive(), random.Perm(len(script))
		for batch := range slices.Chunk(order, 1+random.IntN(4)) {
			var runs []*run.Run
			for _, i := range batch {
				runs = append(runs, scripted(script, i))
			}
			outdated := a.take(t, runs)
			runs = nil
			for i, r := range atOnce {
				if slices.Contains(outdated, r.ID) {
					runs = append(runs, scripted(script, i))
				}
			}
			a.take(t, runs)
		}
		for i, id := range slices.Sorted(maps.Keys(a.runs)) {
			if got, want := gist(a.runs[id]), gist(atOnce[i]); got != want {
				t.Fatalf("run %d of %s in the order %v: got %q, want %q", i, script, order, got, want)
			}
		}
	}
}

func TestTheWorkForATaskIsLinearInItsRuns(t *testing.T) {
	for _, pattern := range []string{"wl", "oW", "w"} {
		allocations := func(runs int) float64 {
			script := string(slices.Repeat([]byte(pattern), runs/len(pattern)))
			var all []*run.Run
			for i := range script {
				all = append(all, scripted(script, i))
			}
			return testing.AllocsPerRun(1, func() { crossrun.NewReview(all).Apply() })
		}
		if few, many := allocations(200), allocations(2000); many > 12*few {
			t.Errorf("%s: ten times the runs take %.0f times the allocations", pattern, many/few)
		}
	}
}

func TestARecheckSeesARunAsItWasBeforeItYieldedACall(t *testing.T) {
	const id = "chatcmpl-0123456789abcdefghij"
	agent, sdk := audittest.Root(100), audittest.Root(100)
	agent.Turn(10, 50).With("gen_ai.response.id", id)
	sdk.Turn(11, 49).With("gen_ai.response.id", id)
	for _, root := range []audittest.Span{agent, sdk} {
		root.Tool("get_stock", "{}", 60, 70).Fails("HTTP 503")
	}
	runs := []*run.Run{agent.Audit(nil), sdk.Audit(nil)}
	runs[1].ID = "other"
	review := crossrun.NewReview(runs)
	if err := review.Read(newArchive().of(runs)); err != nil {
		t.Fatal(err)
	}
	review.Apply()
	if calls := len(runs[0].Calls) + len(runs[1].Calls); calls != 3 {
		t.Fatalf("the runs have %d calls", calls)
	}
	meanwhile := newArchive()
	meanwhile.take(t, []*run.Run{scripted("ff", 1)})
	if outdated, err := review.Recheck(meanwhile.of(runs)); err != nil || len(outdated) > 0 {
		t.Errorf("%v are outdated (%v)", outdated, err)
	}
}
