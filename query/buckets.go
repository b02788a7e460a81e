package query

import (
	"fmt"
	"time"
)

const (
	day        = 24 * time.Hour
	daySeconds = int64(day / time.Second)
	minBuckets = 24
	maxBuckets = 72
)

var bucketSteps = []time.Duration{
	time.Second, 2 * time.Second, 5 * time.Second, 10 * time.Second, 30 * time.Second,
	time.Minute, 2 * time.Minute, 5 * time.Minute, 10 * time.Minute, 15 * time.Minute, 30 * time.Minute,
	time.Hour, 3 * time.Hour, 6 * time.Hour, 12 * time.Hour, day, 2 * day, 7 * day, 30 * day, 365 * day, 3650 * day,
}

// Buckets divides time evenly for a chart. Steps of over an hour keep to a zone's clock, so a bucket
// in which that is put forward or back is shorter or longer than Step.
type Buckets struct {
	Start time.Time
	Step  time.Duration
	Count int

	clock wallClock
	// first is the clock's reading at which the first bucket begins.
	first int64
}

// NewBuckets covers first to last, both included, in round steps of zone's clock.
func NewBuckets(first, last time.Time, zone *time.Location) Buckets {
	b := Buckets{clock: wallClock{zone}}
	for _, b.Step = range bucketSteps {
		if last.Sub(first)/b.Step < maxBuckets {
			break
		}
	}
	if b.Step <= time.Hour { // An hour that the clock shows twice gets two buckets.
		b.clock.zone = time.FixedZone(first.In(zone).Zone())
	}
	b.first = floorTo(b.clock.reading(first.Unix()), min(b.seconds(), daySeconds))
	b.Count = int((b.clock.reading(last.Unix())-b.first)/b.seconds()) + 1
	if short := minBuckets - b.Count; short > 0 {
		b.first, b.Count = b.first-int64(short)*b.seconds(), minBuckets
	}
	b.Start = b.clock.reaches(b.first)
	return b
}

// Range is the time that bucket i covers.
func (b Buckets) Range(i int) Range {
	from := b.origin() + int64(i)*b.seconds()
	return Range{From: b.clock.reaches(from), To: b.clock.reaches(from + b.seconds())}
}

// needRuns reports whether a bucket's edge cuts through what the rollup has put together.
func (b Buckets) needRuns() bool {
	for i := range b.Count {
		if r := b.Range(i); cutsRollup(r.From) || cutsRollup(r.To) {
			return true
		}
	}
	return false
}

// Of returns the position of the bucket that holds t. It has none if it is outside these.
func (b Buckets) Of(t time.Time) (at int, ok bool) {
	if b.Count == 0 {
		return 0, false
	}
	return b.index((b.clock.reading(t.Unix()) + b.shift()) / b.seconds())
}

// origin also serves Buckets that were not made by NewBuckets.
func (b Buckets) origin() int64 {
	if b.clock.zone == nil {
		return b.Start.Unix()
	}
	return b.first
}

func (b Buckets) seconds() int64 { return int64(b.Step / time.Second) }

// number is SQL for the Int64 number of the bucket that holds a DateTime64 column. It is the same for
// buckets of the same step that start at other times, so that answers can be used again.
func (b Buckets) number(column string) string {
	instant := "toUnixTimestamp64Second(" + column + ")"
	offset := b.clock.offsetSQL(instant, Range{From: b.Start, To: b.Range(b.Count).From})
	return fmt.Sprintf("intDiv(%s + %s + %d, %d)", instant, offset, b.shift(), b.seconds())
}

func (b Buckets) shift() int64 { return b.seconds() - b.origin()%b.seconds() }

// index returns the position of the bucket with a number. It has none if it is outside these.
func (b Buckets) index(number int64) (at int, ok bool) {
	position := number - (b.origin()+b.shift())/b.seconds()
	return int(position), position >= 0 && position < int64(b.Count)
}
