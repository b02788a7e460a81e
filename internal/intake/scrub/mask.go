package scrub

import (
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/retrylens/retrylens/internal/evidence"
)

// TextLimit is the most bytes that are kept of any value.
const TextLimit = 2048

const ellipsis = "…"

// secretNames ends the name of a field, header or parameter whose value is a credential.
const secretNames = `(?:api[_-]?key|secret(?:[_-]?(?:access[_-]?)?key)?|passw(?:or)?d|private[_-]?key|` +
	`(?:access|auth|api|bearer|refresh|id|session|security|private|ingest|retrylens)[_-]?token|authorization|cookie)`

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
	{[]string{"key=", "token=", "sig=", "signature=", "credential="},
		regexp.MustCompile(`(?i)((?:[?&]key|\btoken|[?&]sig|signature|credential)=)[^\s&"'\\]+`)},
	{nameHints, regexp.MustCompile(`(?i)((?:` + secretNames + `|["']token)\\?["']\s*[:=]\s*\[?\\?["'])[^"'\\]+`)},
	{nameHints, regexp.MustCompile(`(?i)(` + secretNames + `=["']?)[^\s&"',;\\]+`)},
	// After a bare colon only a word with a digit is masked: "invalid password: too short" is prose.
	{nameHints, regexp.MustCompile(`(?i)(` + secretNames + `: ?)[a-z_.=-]*\d[^\s"',;\\]{5,}`)},
}

var (
	nameHints  = []string{"key", "secret", "passw", "token", "authorization", "cookie"}
	secretName = regexp.MustCompile(`(?i)(?:` + secretNames + `|[.-]token|subscription[_-]key)$`)
)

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
	return text
}

// A trigram is the low five bits of three bytes, which are the same in either letter case.
type trigram uint16

const trigrams = 1 << 15

func (t trigram) then(next byte) trigram { return (t<<5 | trigram(next&31)) % trigrams }

// hintStarts marks the first three bytes of each hint. The one shorter hint is "@".
var hintStarts = func() (starts [trigrams]bool) {
	for _, pattern := range secretPatterns {
		for _, hint := range pattern.hints {
			if hint != "@" {
				starts[trigram(0).then(hint[0]).then(hint[1]).then(hint[2])] = true
			}
		}
	}
	return starts
}()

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

// namesSecret reports whether an attribute's name says that its whole value is a credential.
func namesSecret(key string) bool {
	const shortestEnding = 3
	if len(key) < shortestEnding {
		return false
	}
	switch strings.ToLower(key[len(key)-shortestEnding:]) {
	case "key", "ret", "ord", "swd", "ken", "ion", "kie":
		return evidence.HoldsAny(strings.ToLower(key), nameHints) && secretName.MatchString(key)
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
