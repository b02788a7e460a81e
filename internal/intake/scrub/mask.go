package scrub

import (
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/retrylens/retrylens/internal/evidence"
)

// TextLimit is the most bytes that are kept of any value.
const TextLimit = 2048

const ellipsis = "…"

// A secretPattern runs only on text that holds one of its hints, since most text holds none.
type secretPattern struct {
	hints []string
	// The first group is kept and the rest of the match is masked.
	match *regexp.Regexp
}

var secretPatterns = []secretPattern{
	{[]string{"private key"}, regexp.MustCompile(`()-----BEGIN [A-Z ]*PRIVATE KEY-----[^"]*`)},
	{[]string{"bearer ", "basic "}, regexp.MustCompile(`\b([Bb]earer |Basic )[A-Za-z._~+/-]*[0-9=_][\w.~+/=-]*`)},
	{[]string{"sk-", "k_live_", "k_test_", "gsk_", "xai-", "hf_", "whsec_"},
		regexp.MustCompile(`()\b(?:sk-|[sr]k_(?:live|test)_|gsk_|xai-|hf_|whsec_)[\w*-]{12,}`)},
	{[]string{"akia", "asia", "aiza", "ghp_", "gho_", "ghs_", "github_pat_", "xox"},
		regexp.MustCompile(`()\b(?:A[KS]IA[A-Z0-9]{16}|AIza[\w-]{30,}|gh[pos]_\w{20,}|github_pat_\w{20,}|xox[abprs]-[\w-]{10,})`)},
	{[]string{"eyj"}, regexp.MustCompile(`()\beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*`)},
	{[]string{"hooks.slack.com"}, regexp.MustCompile(`(hooks\.slack\.com/services/)[\w/]+`)},
	{[]string{"@"}, regexp.MustCompile(`(://[^\s/:@"]*:)[^\s/@"]+(@)`)},
	{[]string{"key=", "sig=", "signature="}, regexp.MustCompile(`(?i)((?:[?&]key|[?&]sig|signature)=)[^\s&"'\\]+`)},
	{[]string{"curl "}, regexp.MustCompile(`(curl .*?(?:-u|--user) ['"]?[^\s:]+:)[^\s"'\\]+`)},
}

// Text masks the secrets in text and cuts it to TextLimit.
func Text(text string) string {
	// Masking a little past the limit catches a secret that the cut would split.
	return cut(mask(cut(text, 2*TextLimit)), TextLimit)
}

func mask(text string) string {
	const shortestSecret = 10
	if len(text) < shortestSecret || !mayHoldHint(text) {
		return text
	}
	lower := strings.ToLower(text)
	for _, pattern := range secretPatterns {
		if evidence.HoldsAny(lower, pattern.hints) {
			text = pattern.match.ReplaceAllString(text, "${1}"+evidence.Masked+"${2}")
		}
	}
	if evidence.HoldsAny(lower, nameHints) {
		text = maskAssignments(text)
	}
	return text
}

// A trigram is the low five bits of three bytes, which are the same in either letter case.
type trigram uint16

const trigrams = 1 << 15

func (t trigram) then(next byte) trigram { return (t<<5 | trigram(next&31)) % trigrams }

// hintStarts marks the first three bytes of each hint. The one shorter hint is "@".
var hintStarts = func() (starts [trigrams]bool) {
	for _, hint := range allHints() {
		if hint != "@" {
			starts[trigram(0).then(hint[0]).then(hint[1]).then(hint[2])] = true
		}
	}
	return starts
}()

func allHints() []string {
	hints := slices.Clone(nameHints)
	for _, pattern := range secretPatterns {
		hints = append(hints, pattern.hints...)
	}
	return hints
}

// mayHoldHint clears most text in one pass, where a search for each hint takes forty.
// Beyond ASCII it clears nothing, as some such letters have a lower case within it.
func mayHoldHint(text string) bool {
	var last trigram
	for i := range len(text) {
		if last = last.then(text[i]); hintStarts[last] || text[i] == '@' || text[i] >= utf8.RuneSelf {
			return true
		}
	}
	return false
}

func cut(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	end := limit - len(ellipsis)
	for end > 0 && !utf8.RuneStart(text[end]) {
		end--
	}
	return text[:end] + ellipsis
}
