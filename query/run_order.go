package query

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
)

// Paging picks one page of runs.
type Paging struct {
	// Sort defaults to "start", and Order to "desc".
	Sort, Order string
	// Cursor is the Next of the page before.
	Cursor string
	Limit  int
}

// sortKey is an exact SQL expression, with the one that reads its text back.
type sortKey struct {
	value, parse string
}

const (
	startNanos   = "toUnixTimestamp64Nano(start)"
	wasteSQL     = "retry_cost_usd + loop_cost_usd"
	parseInteger = "toInt64OrZero(?)"
	parseMoney   = "toDecimal128OrZero(?, 18)"
)

var sortKeys = map[string]sortKey{
	"start":      {startNanos, parseInteger},
	"calls":      {"model_calls + tool_calls", parseInteger},
	"attempts":   {"model_attempts + tool_attempts", parseInteger},
	"retries":    {"retries", parseInteger},
	"tokens":     {"input_tokens + output_tokens", parseInteger},
	"duration":   {"duration_ns", parseInteger},
	"time_lost":  {"time_lost_ns", parseInteger},
	"cost":       {"cost_usd", parseMoney},
	"retry_cost": {"retry_cost_usd", parseMoney},
	"loop_cost":  {"loop_cost_usd", parseMoney},
	"waste":      {wasteSQL, parseMoney},
	// A float might not survive the trip through a cursor.
	"multiplication": {"toInt64(multiplication * 1e9)", parseInteger},
}

// cursor is the position of a page's last run. Start and id break ties, so the order is total.
type cursor struct {
	Sort  string `json:"s"`
	Order string `json:"o"`
	Key   string `json:"k"`
	Start int64  `json:"t"`
	ID    string `json:"i"`
}

var cursorKey = regexp.MustCompile(`^-?\d{1,20}(\.\d{1,18})?$`)

// checked fills in the defaults.
func (p Paging) checked() (Paging, error) {
	p.Sort, p.Order = cmp.Or(p.Sort, "start"), cmp.Or(p.Order, "desc")
	return p, cmp.Or(oneOf("sort", p.Sort, slices.Sorted(maps.Keys(sortKeys))), oneOf("order", p.Order, []string{"asc", "desc"}))
}

func (p Paging) orderBy() string {
	direction := " " + p.Order
	return " ORDER BY " + sortKeys[p.Sort].value + direction + ", start" + direction + ", id" + direction
}

// resume narrows w to the runs that follow the cursor.
func (p Paging) resume(w *where) error {
	if p.Cursor == "" {
		return nil
	}
	var c cursor
	text, err := base64.RawURLEncoding.DecodeString(p.Cursor)
	if err != nil || json.Unmarshal(text, &c) != nil || !cursorKey.MatchString(c.Key) {
		return invalidf("cursor: this is not the next_cursor of an earlier answer.")
	}
	if c.Sort != p.Sort || c.Order != p.Order {
		return invalidf("cursor: it belongs to a list with another sort or order.")
	}
	beyond := " < "
	if p.Order == "asc" {
		beyond = " > "
	}
	key := sortKeys[p.Sort]
	w.add("("+key.value+", "+startNanos+", id)"+beyond+"("+key.parse+", toInt64(?), ?)", c.Key, c.Start, c.ID)
	return nil
}

func (p Paging) cursorAfter(last *RunEntry) (string, error) {
	text, err := json.Marshal(cursor{p.Sort, p.Order, last.sortKey, last.Start.UnixNano(), last.ID})
	return base64.RawURLEncoding.EncodeToString(text), err
}
