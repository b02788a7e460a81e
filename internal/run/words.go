package run

import (
	"slices"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"
)

var (
	readVerbs = []string{"get", "list", "find", "search", "query", "fetch", "read", "lookup", "look", "check", "verify",
		"show", "describe", "retrieve", "load", "count", "poll", "status"}
	writeVerbs = []string{"send", "create", "post", "add", "insert", "submit", "place", "book", "charge", "pay", "refund",
		"transfer", "issue", "publish", "reserve", "update", "delete", "cancel", "record", "append"}
	// A name that begins with one of alsoNouns and ends with one of aboutThings reads, as refund_policy does.
	alsoNouns   = []string{"post", "place", "book", "charge", "pay", "refund", "transfer", "issue", "record"}
	aboutThings = []string{"search", "lookup", "query", "list", "status", "info", "details", "policy", "history", "eligibility"}
)

// words splits a tool's name at separators and capitals, in lower case.
func words(name string) []string {
	var spaced strings.Builder
	spaced.Grow(len(name))
	var before rune
	for _, r := range name {
		if unicode.IsUpper(r) && unicode.IsLower(before) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(unicode.ToLower(r))
		before = r
	}
	return strings.FieldsFunc(spaced.String(), func(r rune) bool { return !isWordRune(r) })
}

func isWordRune(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

// NamedEffect guesses a tool's effect from the first verb in its name. It only ever supports an
// inferred finding.
func NamedEffect(tool string) Effect {
	all := words(tool)
	if len(all) > 1 && slices.Contains(alsoNouns, all[0]) && slices.Contains(aboutThings, all[len(all)-1]) {
		return Read
	}
	for _, word := range all {
		if slices.Contains(readVerbs, word) {
			return Read
		}
		if slices.Contains(writeVerbs, word) {
			return Write
		}
	}
	return Undeclared
}

// NamesAPoll reports whether a tool's name says that it asks how something is getting on.
func NamesAPoll(tool string) bool {
	return hasAnyWord(tool, "poll", "status", "progress", "wait", "sleep")
}

// NamesASetting reports whether a tool's name says that a second call changes nothing more, as with PUT and DELETE.
func NamesASetting(tool string) bool { return hasAnyWord(tool, "update", "delete", "cancel") }

func hasAnyWord(tool string, wanted ...string) bool {
	return slices.ContainsFunc(words(tool), func(word string) bool { return slices.Contains(wanted, word) })
}

// Nouns returns what a tool's name says that it works on, in the singular.
func Nouns(tool string) []string {
	var nouns []string
	for i, word := range words(tool) {
		isVerb := slices.Contains(readVerbs, word) || i == 0 && slices.Contains(writeVerbs, word)
		if !isVerb && len(word) > 2 {
			nouns = append(nouns, strings.TrimSuffix(word, "s"))
		}
	}
	return nouns
}

// Identifiers returns the values in a tool's arguments that look like the name of one thing,
// such as an order number, an address or a path.
func Identifiers(arguments string) []string {
	if !strings.HasPrefix(arguments, "{") && !strings.HasPrefix(arguments, "[") {
		if isIdentifier(arguments) {
			return []string{arguments}
		}
		return nil
	}
	var found []string
	gjson.Parse(arguments).ForEach(func(_, value gjson.Result) bool {
		found = append(found, Identifiers(value.String())...)
		return true
	})
	return found
}

func isIdentifier(value string) bool {
	const shortest = 3
	return len(value) >= shortest && !strings.ContainsAny(value, " \n") && strings.ContainsAny(value, "0123456789@/")
}

// HasWord reports whether text holds word, and not as part of a longer one.
func HasWord(text, word string) bool {
	for from := 0; word != ""; {
		at := strings.Index(text[from:], word)
		if at < 0 {
			return false
		}
		start, end := from+at, from+at+len(word)
		if (start == 0 || !isWordRune(rune(text[start-1]))) && (end == len(text) || !isWordRune(rune(text[end]))) {
			return true
		}
		from = start + 1
	}
	return false
}

// ReadsSameThing reports whether, by its name and arguments, a tool reads what another wrote.
func ReadsSameThing(reader, readArguments, writer, writeArguments string) bool {
	written := Nouns(writer)
	return NamedEffect(reader) == Read &&
		slices.ContainsFunc(Nouns(reader), func(noun string) bool { return slices.Contains(written, noun) }) &&
		slices.ContainsFunc(Identifiers(readArguments), func(value string) bool { return HasWord(writeArguments, value) })
}

// InCollection reports whether path is the collection that a write was sent to, or an item of it.
func InCollection(path, collection string) bool {
	return collection != "" && (path == collection || strings.HasPrefix(path, collection+"/"))
}

// PathOf returns a URL up to its query, without a trailing slash.
func PathOf(url string) string {
	path, _, _ := strings.Cut(url, "?")
	return strings.TrimSuffix(path, "/")
}
