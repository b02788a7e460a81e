package main

import (
	"errors"
	"math"
	"slices"
	"time"
)

// timings are in milliseconds.
type timings []float64

func (t *timings) time(action func() error) error {
	began := time.Now()
	err := action()
	*t = append(*t, time.Since(began).Seconds()*1000)
	return err
}

func (t *timings) quantile(q float64) float64 {
	slices.Sort(*t)
	return (*t)[int(math.Ceil(q*float64(len(*t))))-1]
}

// during times probe again and again, with a pause, for as long as work lasts.
func during(work, probe func() error) (times timings, err error) {
	done := make(chan error, 1)
	go func() { done <- work() }()
	for {
		if err := times.time(probe); err != nil {
			return nil, errors.Join(err, <-done)
		}
		select {
		case err := <-done:
			return times, err
		case <-time.After(250 * time.Millisecond):
		}
	}
}
