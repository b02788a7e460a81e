package query

import (
	"strconv"
	"strings"
	"time"
)

// pageOf cuts a list that is ordered by time and id, and holds one item too many if there are
// more. Next is the cursor of the page after it.
func pageOf[T any](items []T, limit int, key func(*T) (time.Time, string)) (page []T, next string) {
	if len(items) <= limit {
		return items, ""
	}
	return items[:limit], cursorAt(key(&items[limit-1]))
}

func cursorAt(at time.Time, id string) string { return strconv.FormatInt(nanos(at), 10) + "-" + id }

// past keeps the rows beyond a cursor of pageOf, where beyond is < or >.
func (w *where) past(column, beyond, cursor string) error {
	if cursor == "" {
		return nil
	}
	text, id, cut := strings.Cut(cursor, "-")
	at, err := strconv.ParseInt(text, 10, 64)
	if err != nil || !cut {
		return invalidf("cursor: this is not the next_cursor of an earlier answer.")
	}
	w.add("(toUnixTimestamp64Nano("+column+"), id) "+beyond+" (toInt64(?), ?)", at, id)
	return nil
}
