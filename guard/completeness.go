package guard

import (
	"fmt"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"
)

// Completeness says how much of the data a result holds, and how fresh it is. Embed it in the output
// of a Read: the model then sees it, and a result that falls short fails as Incomplete.
type Completeness struct {
	// Total is how many items there are. Returned is how many this page and the pages before it hold.
	Total    int `json:"total"`
	Returned int `json:"returned"`
	// Cursor leads to the next page. A result with fewer than Total items must have one.
	Cursor string `json:"cursor,omitempty"`
	// ReadAt is when the data was read from its source, to be held against Read.MaxAge.
	ReadAt time.Time `json:"read_at,omitzero"`
}

func (c Completeness) completeness() Completeness { return c }

// checkCompleteness puts what an output states of itself on the span, and fails it if it falls short.
func checkCompleteness(span trace.Span, output any, maxAge time.Duration) error {
	var c Completeness
	if stated, ok := output.(interface{ completeness() Completeness }); ok {
		c = stated.completeness()
		span.SetAttributes(attribute.Int("retrylens.result.total", c.Total), attribute.Int("retrylens.result.returned", c.Returned))
		span.SetAttributes(text("retrylens.result.cursor", c.Cursor)...)
	}
	if !c.ReadAt.IsZero() {
		span.SetAttributes(attribute.String("retrylens.result.read_at", c.ReadAt.Format(time.RFC3339Nano)))
	}
	if maxAge > 0 {
		span.SetAttributes(attribute.Float64("retrylens.result.max_age", maxAge.Seconds()))
	}
	switch age := time.Since(c.ReadAt); {
	case c.Returned < c.Total && c.Cursor == "":
		return Fail(Incomplete, fmt.Sprintf("it returned %d of %d items and no way to get the rest", c.Returned, c.Total))
	case maxAge > 0 && c.ReadAt.IsZero():
		return Fail(Incomplete, "its data does not say when it was read")
	case maxAge > 0 && age > maxAge:
		return Fail(Incomplete, fmt.Sprintf("its data is %s old, and may be at most %s old", age.Round(time.Second), maxAge))
	}
	return nil
}
