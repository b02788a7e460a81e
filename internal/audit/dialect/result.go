package dialect

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/retrylens/retrylens/internal/evidence"
)

var errorOpening = regexp.MustCompile(`^(?:\w*(?:Error|Exception)(?:[:(]| (?:executing|invoking|calling|running) )|(?i:error):|` +
	`An error occurred while|Traceback \(most recent call last\))`)

// ResultIsError reports whether a result that came without an error status is an error report.
func ResultIsError(result string) bool {
	if !strings.HasPrefix(result, "{") {
		return errorOpening.MatchString(result)
	}
	if !strings.Contains(result, `"error"`) {
		return false
	}
	// A record that merely has an error field, such as a failed job's status, has more than these.
	fields := gjson.Parse(result).Map()
	for name := range fields {
		if !slices.Contains([]string{"error", "message", "code", "status", "ok", "success", "detail", "details", "type"}, name) {
			return false
		}
	}
	failure := fields["error"]
	return failure.IsObject() || failure.Str != "" || failure.Type == gjson.True
}

// ResultIsEmpty reports whether a result holds no data.
func ResultIsEmpty(result string) bool {
	if result == "null" || result == "None" {
		return true
	}
	value := gjson.Parse(result)
	if value.Type != gjson.JSON {
		return false
	}
	empty := true
	value.ForEach(func(_, item gjson.Result) bool {
		empty = slices.Contains([]string{"[]", "{}", "null", "0", `""`}, item.Raw)
		return empty
	})
	return empty
}

// flawWords has a part of each name that ResultFlaw finds a flaw by. Most results hold none.
var flawWords = []string{"stale", "partial", "truncated", "incomplete", "page", "total", "more"}

// ResultFlaw says how a JSON result shows itself partial or stale, or returns "". A page that
// offers a cursor has no flaw: the model can fetch the rest.
func ResultFlaw(result string) string {
	if !strings.HasPrefix(result, "{") || !evidence.HoldsAny(strings.ToLower(result), flawWords) {
		return ""
	}
	page := resultFields{}
	page.collect(gjson.Parse(result), true)
	switch {
	case page["stale"].Type == gjson.True, page["isstale"].Type == gjson.True:
		return "it is marked stale"
	case page.first("nextcursor", "cursor", "next", "nextpage", "nextpagetoken", "nexttoken", "nexturl", "nextlink",
		"nextoffset", "continuationtoken", "lastid", "endcursor", "after").String() != "":
		return ""
	case page.first("partial", "ispartial", "truncated", "istruncated", "incomplete", "incompleteresults").Type == gjson.True:
		return "it is marked partial"
	}
	current, pages := page["page"], page.first("totalpages", "pages", "pagecount")
	if current.Type == gjson.Number && pages.Type == gjson.Number && current.Int() <= 1 && pages.Int() > 1 {
		return fmt.Sprintf("it is page 1 of %d, with no cursor", pages.Int())
	}
	// A bare "total" is as often a sum of money, so it counts only beside a sign of paging.
	total := page.first("totalcount", "totalitems", "totalrecords")
	if page.first("returned", "hasmore").Exists() && !total.Exists() {
		total = page["total"]
	}
	returned := page.first("returned", listLength)
	onLaterPage := current.Int() > 1 || page["offset"].Int() > 0 || page["hasmore"].Type == gjson.False
	if returned.Exists() && returned.Int() < total.Int() && !onLaterPage {
		return partOf(returned.Int(), total.Int())
	}
	if page["hasmore"].Type == gjson.True {
		return "it says that there is more, with no cursor"
	}
	return ""
}

func partOf(returned, total int64) string {
	return fmt.Sprintf("it holds %d of %d items, with no cursor", returned, total)
}

// resultFields holds a result's fields under their names in lower case without underscores.
type resultFields map[string]gjson.Result

// listLength is the key for the length of the result's longest list.
const listLength = "#"

func (f resultFields) collect(object gjson.Result, top bool) {
	object.ForEach(func(key, value gjson.Result) bool {
		name := strings.ToLower(strings.ReplaceAll(key.Str, "_", ""))
		length := int64(-1)
		if value.IsArray() {
			length = value.Get("#").Int()
		} else if count, ok := strings.CutSuffix(value.Str, " items]"); ok {
			length = number(strings.TrimPrefix(count, "[")) // Ingest outlines a long list.
		}
		switch {
		case length >= 0 && length >= f[listLength].Int():
			f[listLength] = gjson.Result{Type: gjson.Number, Num: float64(length)}
		case top && value.IsObject() && slices.Contains([]string{"meta", "pagination", "paging", "pageinfo", "links"}, name):
			f.collect(value, false)
		case value.Type != gjson.Null && value.Raw != `""`:
			f[name] = value
		}
		return true
	})
}

func (f resultFields) first(names ...string) gjson.Result {
	for _, name := range names {
		if value, ok := f[name]; ok {
			return value
		}
	}
	return gjson.Result{}
}
