package query

import (
	"fmt"
	"time"
)

const (
	day        = 24 * time.Hour
	minBuckets = 24
	maxBuckets = 72
)

var bucketSteps = []time.Duration{
	time.Second, 2 * time.Second, 5 * time.Second, 10 * time.Second, 30 * time.Second,
	time.Minute, 2 * time.Minute, 5 * time.Minute, 10 * time.Minute, 15 * time.Minute, 30 * time.Minute,
	time.Hour, 3 * time.Hour, 6 * time.Hour, 12 * time.Hour, day, 2 * day, 7 * day, 30 * day, 365 * day, 3650 * day,
}

// Buckets divides time evenly for a chart.
type Buckets struct {
	Start time.Time
	Step  time.Duration
	Count int
}

// NewBuckets covers first to last, both included, in round steps of zone's clock.
func NewBuckets(first, last time.Time, zone *time.Location) Buckets {
	b := Buckets{}
	for _, b.Step = range bucketSteps {
		if last.Sub(first)/b.Step < maxBuckets {
			break
		}
	}
	_, seconds := first.In(zone).Zone()
	offset := time.Duration(seconds) * time.Second
	b.Start = first.Add(offset).Truncate(min(b.Step, day)).Add(-offset)
	b.Count = int((last.Unix()-b.Start.Unix())/b.seconds()) + 1
	if short := minBuckets - b.Count; short > 0 {
		b.Start, b.Count = b.Range(-short).From, minBuckets
	}
	return b
}

// Range is the time that bucket i covers.
func (b Buckets) Range(i int) Range {
	from := time.Unix(b.Start.Unix()+int64(i)*b.seconds(), 0).UTC()
	return Range{From: from, To: from.Add(b.Step)}
}

func (b Buckets) seconds() int64 { return int64(b.Step / time.Second) }

// number is SQL for the Int64 number of the bucket that holds a DateTime64 column. It is the same for
// buckets of the same step that start at other times, so that answers can be used again.
func (b Buckets) number(column string) string {
	return fmt.Sprintf("intDiv(toUnixTimestamp64Second(%s) + %d, %d)", column, b.shift(), b.seconds())
}

func (b Buckets) shift() int64 { return b.seconds() - b.Start.Unix()%b.seconds() }

// index returns the position of the bucket with a number. It has none if it is outside these.
func (b Buckets) index(number int64) (at int, ok bool) {
	position := number - (b.Start.Unix()+b.shift())/b.seconds()
	return int(position), position >= 0 && position < int64(b.Count)
}
