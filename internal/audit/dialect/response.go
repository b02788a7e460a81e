package dialect

import (
	"regexp"
	"strings"
)

var uuidEnding = regexp.MustCompile(`[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)

// idMaker tells the providers' response ids, for which it is "", from the kinds that libraries put in their place.
func idMaker(id string) string {
	// In order: Vercel AI's for text and objects, a request's id, and LiteLLM's wrapper around a provider's.
	for _, prefix := range []string{"aitxt-", "aiobj-", "req_", "resp_bGl0ZWxsbT"} {
		if strings.HasPrefix(id, prefix) {
			return prefix
		}
	}
	if rest, ok := strings.CutPrefix(id, "chatcmpl-"); ok && uuidEnding.MatchString(rest) {
		return "litellm"
	}
	return ""
}

// DifferentAnswers reports whether two response ids prove that there were two requests.
func DifferentAnswers(a, b string) bool {
	return a != "" && b != "" && a != b && idMaker(a) == idMaker(b)
}
