package rule

import (
	"fmt"
	"slices"
	"time"

	"github.com/retrylens/retrylens/internal/run"
)

var noBackoff = &Rule{
	ID:       "no-backoff",
	Title:    "Retries without growing waits",
	Severity: run.Warning,
	Explanation: "One layer retried several times in a row with waits that were all near zero (two or more under 25 ms) " +
		"or did not grow (three or more within 15% of each other). Waits that the target dictated are left out.",
	Fix:   "Use capped exponential backoff with jitter: for example from 0.5 s, doubling, up to 30 s.",
	check: eachCall(checkBackoff),
}

const (
	// No library's first backoff is this short, and a loop with no sleep stays under it.
	nearZero = 25 * time.Millisecond
	// Two jittered waits are often alike by chance; three that stay this close are not jittered.
	flatWaits, flatSpread = 3, 1.15
)

func checkBackoff(audited *run.Run, index int) *run.Finding {
	call := &audited.Calls[index]
	for layer, by := range call.Layers {
		if by.Name == run.ModelLayer || alwaysBacksOff(by.Library) || awaited(call) {
			continue
		}
		retries, waits := ownWaits(call, layer)
		if len(waits) < 2 {
			continue
		}
		shortest, longest := slices.Min(waits), slices.Max(waits)
		found := &run.Finding{}
		switch {
		case longest < nearZero:
			found.Message = fmt.Sprintf("%s retried %s %s with no real wait (at most %s).",
				capital(who(by)), call.Target.Name, times(len(waits)), duration(longest))
		case len(waits) >= flatWaits && float64(longest) < flatSpread*float64(shortest):
			found.Message = fmt.Sprintf("%s retried %s %s, always after about %s.",
				capital(who(by)), call.Target.Name, times(len(waits)), duration(shortest))
		default:
			continue
		}
		for _, i := range retries {
			found.SpanIDs = append(found.SpanIDs, call.Attempts[i].SpanIDs...)
			if call.Attempts[i].Failure != "" {
				wasteRetry(found, call, i)
			}
		}
		if setting := librarySettings[by.Library].backoff; setting != "" {
			found.Fix = "Give " + who(by) + " growing waits with " + setting + "."
		}
		return found
	}
	return nil
}

// alwaysBacksOff lists the libraries whose waits are flat only when the server asks for that.
func alwaysBacksOff(library run.Library) bool {
	return slices.Contains([]run.Library{run.OpenAISDK, run.AnthropicSDK, run.VercelAI, run.ClaudeCode}, library)
}

// ownWaits returns the retries of a layer whose wait it chose itself, provided that it made two in a row.
func ownWaits(call *run.Call, layer int) (retries []int, waits []time.Duration) {
	const secondRetry = 3
	inARow := false
	for i := 1; i < len(call.Attempts); i++ {
		before, retry := &call.Attempts[i-1], &call.Attempts[i]
		if call.LayerOf(i) != layer || retry.Wait == nil || isFallback(call, i) || isReask(call, i) || before.URL != retry.URL {
			continue
		}
		dictated := before.RetryAfter > 0 || before.Failure == run.RateLimited && *retry.Wait >= time.Second
		if !dictated {
			retries, waits = append(retries, i), append(waits, *retry.Wait)
			inARow = inARow || retry.Path[layer] >= secondRetry
		}
	}
	if !inARow {
		return nil, nil
	}
	return retries, waits
}
