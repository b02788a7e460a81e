package rule

import (
	"fmt"
	"slices"
	"strings"

	"github.com/retrylens/retrylens/internal/audit/dialect"
	"github.com/retrylens/retrylens/internal/run"
)

var nestedRetries = &Rule{
	ID:       "nested-retries",
	Title:    "Retries in more than one layer",
	Severity: run.Warning,
	Explanation: "Two or more layers retried one call, so their tries multiply: three layers of three tries are 27 " +
		"requests to a target that is already failing. A layer that only falls back to another model, or " +
		"asks again for a refused answer, does not count.",
	Fix:   "Retry in one layer and switch the others off.",
	check: eachCall(checkNestedRetries),
}

func checkNestedRetries(audited *run.Run, index int) *run.Finding {
	call := &audited.Calls[index]
	if len(call.Layers) < 2 {
		return nil
	}
	repeats := make([]bool, len(call.Layers))
	for i := 1; i < len(call.Attempts); i++ {
		repeats[call.LayerOf(i)] = repeats[call.LayerOf(i)] || !triesNewTarget(call, i) && !isReask(call, i)
	}
	var retrying []int
	for layer, repeated := range repeats {
		if repeated {
			retrying = append(retrying, layer)
		}
	}
	if len(retrying) < 2 {
		return nil
	}
	// The outermost layer of code knows most about the run, so it is the one to keep.
	keep := retrying[max(0, slices.IndexFunc(retrying, func(layer int) bool { return call.Layers[layer].Name != run.ModelLayer }))]
	found := &run.Finding{}
	for i := 1; i < len(call.Attempts); i++ {
		if call.LayerOf(i) != keep && !triesNewTarget(call, i) && !isReask(call, i) {
			wasteRetry(found, call, i)
		}
	}
	var names, fixes []string
	for _, layer := range call.Layers {
		layer.Code, layer.Wraps = nil, nil // The fix says where.
		names = append(names, who(layer))
	}
	for _, layer := range retrying {
		if layer != keep {
			fixes = append(fixes, switchOff(call, call.Layers[layer], audited.Visibility.Language))
		}
	}
	factors := call.Factors()
	if factors != "" {
		factors = " (" + factors + ")"
	}
	found.Message = fmt.Sprintf("One call of %s became %d attempts%s, retried by %s.",
		call.Target.Name, len(call.Attempts), factors, strings.Join(names, ", then "))
	found.Fix = "Keep the retries of " + who(call.Layers[keep]) + ". " + strings.Join(fixes, " ")
	return found
}

// triesNewTarget leaves out a return to the first model, as when an SDK repeats a gateway's whole chain of fallbacks.
func triesNewTarget(call *run.Call, i int) bool {
	return isFallback(call, i) && call.Attempts[i].Target != call.Target
}

func switchOff(call *run.Call, layer run.Layer, language string) string {
	if layer.Name == run.ModelLayer {
		return "Tell the model in the tool's error that it was already retried and must not be called again."
	}
	if setting := offSwitch(layer.Library, language); setting != "" {
		return "Switch off those of " + who(layer) + ": " + setting + "."
	}
	if setting := offSwitch(dialect.ProviderSDK(call.Target.Provider), language); setting != "" && layer.Name == run.UnknownLayer {
		return "Switch off those inside the call: the SDK's with " + setting + ", and any retrying HTTP transport."
	}
	return "Switch off those of " + who(layer) + "."
}
