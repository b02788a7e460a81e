package scrub

import (
	"regexp"
	"strings"

	"github.com/retrylens/retrylens/internal/evidence"
)

// This file finds credentials by the name that they stand under.

var (
	// nameHints has a part of each ending in secretName.
	nameHints  = []string{"key", "secret", "pass", "pwd", "token", "authorization", "cookie", "credential"}
	secretName = regexp.MustCompile(`(?i:(?:api|secret|access|private|subscription|signing|encryption|master|license|account)[_.-]?key|` +
		`secret|passw(?:or)?d|passphrase|[_.-]pwd|token|authorization|cookie|credentials?)$|(?:_PASS|^[Pp]wd)$`)
	// harmlessToken is a cursor, or a token of a model's text.
	harmlessToken = regexp.MustCompile(`(?i)(?:page|paging|pagination|next|continuation|cursor|sync|first|last|max|` +
		`(?:^|[_.-])(?:per|eos|bos|pad|stop))[_.-]?token$`)
	// assignment is the end of a name, and what leads from there to its value.
	assignment = regexp.MustCompile(`(?i)(?:key|secret|pass(?:w(?:or)?d|phrase)?|pwd|token|authorization|cookie|credentials?)` +
		`(\\*["']?[ \t]*(?:=>|:=|[:=>])\s*|[ \t]+)`)
	scheme   = regexp.MustCompile(`^[A-Za-z][\w-]* +`)
	lineEnd  = regexp.MustCompile(`^(?:$|[\r\n"]|\\[rn"])`)
	quoteRun = regexp.MustCompile(`^\[?(\\*["'])`)
)

// namesSecret reports whether a name says that its whole value is a credential.
func namesSecret(name string) bool {
	const shortestEnding = 3
	if len(name) < shortestEnding {
		return false
	}
	switch strings.ToLower(name[len(name)-shortestEnding:]) {
	case "key", "ret", "ord", "swd", "ase", "pwd", "ken", "ion", "kie", "ial", "als", "ass":
		return evidence.HoldsAny(strings.ToLower(name), nameHints) && secretName.MatchString(name) && !harmlessToken.MatchString(name)
	}
	return false
}

// maskAssignments masks the values of telling names in JSON, YAML, XML, source code, headers and command lines.
func maskAssignments(text string) string {
	var masked strings.Builder
	done := 0
	for _, at := range assignment.FindAllStringSubmatchIndex(text, -1) {
		nameEnd, valueStart := at[2], at[3]
		before := strings.TrimRightFunc(text[:nameEnd], isNameCharacter)
		name := text[len(before):nameEnd]
		if at[0] < done || !namesSecret(name) {
			continue
		}
		if from, to, quote := secretIn(before, name, text[nameEnd:valueStart], text[valueStart:]); from < to {
			masked.WriteString(text[done:valueStart+from] + quote + evidence.Masked + quote)
			done = valueStart + to
		}
	}
	if done == 0 {
		return text
	}
	return masked.String() + text[done:]
}

func isNameCharacter(c rune) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || c == '_' || c == '.' || c == '-'
}

// secretIn returns where the value lies in rest, and the quote that its mask needs so that JSON stays JSON.
func secretIn(before, name, link, rest string) (from, to int, quote string) {
	sign := strings.TrimSpace(link)
	nameQuote := strings.TrimRight(sign, ":=> \t")
	switch {
	case strings.HasPrefix(rest, evidence.Masked), sign == "" && !strings.HasPrefix(name, "--"):
		return 0, 0, ""
	case sign == ">":
		if strings.HasSuffix(before, "<") {
			to = strings.IndexByte(rest+"<", '<')
		}
		return 0, to, ""
	}
	if opening := quoteRun.FindStringSubmatch(rest); opening != nil {
		return len(opening[0]), len(opening[0]) + closingQuote(rest[len(opening[0]):], opening[1]), ""
	}
	if nameQuote != "" {
		// Beside a string, only a number can be a credential in JSON.
		return 0, len(rest) - len(strings.TrimLeft(rest, "0123456789")), nameQuote
	}
	isHeader := strings.HasSuffix(strings.ToLower(name), "authorization")
	if isHeader {
		from = len(scheme.FindString(rest))
	}
	to = from + strings.IndexAny(rest[from:]+" ", " \t\r\n&\"',;\\")
	word := rest[from:to]
	// After a bare colon it may be prose, as in "invalid password: too short".
	const shortest = 6
	opensLine := strings.HasSuffix("\n"+strings.TrimRight(before, " \t"), "\n") || strings.HasSuffix(strings.TrimRight(before, " "), `\n`) ||
		strings.HasSuffix(before, `\`)
	looksSecret := len(word) >= shortest && strings.ContainsAny(word, "0123456789") || (opensLine || from > 0) && lineEnd.MatchString(rest[to:])
	if word == evidence.Masked || strings.HasPrefix(word, "=") || strings.HasPrefix(word, "--") || sign == ":" && !looksSecret {
		return 0, 0, ""
	}
	return from, to, ""
}

// closingQuote finds the quote that is escaped exactly as often as the opening one.
func closingQuote(text, opening string) int {
	mark, escapes := opening[len(opening)-1], len(opening)-1
	run := 0
	for i := range len(text) {
		switch {
		case text[i] == '\\':
			run++
			continue
		case text[i] == mark && run%(2*escapes+2) == escapes:
			return i - escapes
		}
		run = 0
	}
	return len(text)
}
