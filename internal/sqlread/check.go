package sqlread

import (
	"fmt"
	"slices"
	"strings"
)

// A token is a word or sign of a query, in lower case. Its kind has ClickHouse's name.
type token struct{ kind, text string }

const (
	bare   = "BareWord"
	quoted = "QuotedIdentifier"
)

func (t token) name() string {
	if t.kind != bare && t.kind != quoted {
		return ""
	}
	return strings.Trim(t.text, "\"`“”")
}

// checkTokens relies on a function being called in two ways only: by its name before a bracket, or by APPLY.
func checkTokens(tokens []token, barred map[string]bool) error {
	at := func(i int) token {
		if i < len(tokens) {
			return tokens[i]
		}
		return token{}
	}
	if first := at(0).text; !slices.Contains([]string{"select", "with", "(", "describe", "desc"}, first) &&
		(first != "show" || at(1).text != "tables" && at(1).text != "databases") {
		return RefusedError("a query must be SELECT, DESCRIBE or SHOW TABLES")
	}
	for i, t := range tokens {
		switch next := at(i + 1).text; {
		case next == "(" && t.kind == bare && barred[t.text]:
			return RefusedError(fmt.Sprintf("the function %s is not available: a query can read the views and compute, and no more", t.text))
		case t.text == "apply":
			return RefusedError("APPLY is not available")
		case next == "(" && (t.kind == quoted || t.text == "}"):
			return RefusedError("write a function's name without quotes")
		case t.text == ":" && at(i+1).name() == "identifier", t.kind == quoted && strings.Contains(t.text, `\`):
			return RefusedError("a name cannot be a parameter, or hold a backslash")
		case next == "." && isCatalogue(t.name(), at(i+2).name()):
			return errOnlyViews
		}
	}
	return nil
}

// isCatalogue is true of the tables that ClickHouse shows to every login. Its Python client does
// not connect without system.settings, which holds the login's own limits.
func isCatalogue(database, table string) bool {
	return database == "information_schema" || database == "system" && table != "settings" && table != "one"
}
