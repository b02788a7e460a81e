package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
	"golang.org/x/sync/errgroup"
)

// side is one contender, started on an empty folder.
type side struct {
	name, dir string
	// otlp and pages are host:port.
	otlp, pages    string
	server, engine process
	// db is nil for a side that has no ClickHouse.
	db driver.Conn
	// finish returns when all that was sent is visible, and fails if a figure is wrong.
	finish func(context.Context) error
	sent   ledger
	// mayBeDown has exports sent again when their connection fails.
	mayBeDown bool
	closers   []func() error
}

// A starter fills in a side.
type starter func(context.Context, *side) error

// with runs use on a new side and removes it.
func with(ctx context.Context, start starter, use func(*side) error) (err error) {
	s := &side{}
	if s.dir, err = os.MkdirTemp("", "retrylens-bench-"); err != nil {
		return err
	}
	defer func() {
		for _, stop := range slices.Backward(s.closers) {
			err = errors.Join(err, stop())
		}
		err = errors.Join(err, os.RemoveAll(s.dir))
	}()
	if s.otlp, err = freeAddress(ctx); err != nil {
		return err
	}
	if err := start(ctx, s); err != nil {
		return err
	}
	return use(s)
}

func (s *side) connect(dsn string) error {
	options, err := clickhouse.ParseDSN(dsn)
	if err == nil {
		s.db, err = clickhouse.Open(options)
	}
	if err == nil {
		s.closers = append(s.closers, s.db.Close)
	}
	return err
}

func (s *side) count(ctx context.Context, query string) (count uint64, err error) {
	err = s.db.QueryRow(ctx, query).Scan(&count)
	return count, err
}

var client = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 512}}

// fetch returns the status and body of a GET, or of a POST if there is content.
func fetch(ctx context.Context, url, contentType string, content []byte) (int, []byte, error) {
	method := http.MethodGet
	if content != nil {
		method = http.MethodPost
	}
	request, err := http.NewRequestWithContext(ctx, method, url, bytes.NewReader(content))
	if err != nil {
		return 0, nil, err
	}
	request.Header.Set("Content-Type", contentType)
	response, err := client.Do(request)
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return response.StatusCode, body, err
}

func (s *side) get(ctx context.Context, path string) ([]byte, error) {
	status, body, err := fetch(ctx, "http://"+s.pages+path, "", nil)
	if err == nil && status != http.StatusOK {
		err = fmt.Errorf("GET %s: %d %.200s", path, status, body)
	}
	return body, err
}

// send delivers a workload. Like an exporter, it sends again what is refused for now.
func (s *side) send(ctx context.Context, w workload, sent *ledger) error {
	senders, ctx := errgroup.WithContext(ctx)
	senders.SetLimit(w.connections)
	next := time.Now()
	for export := range w.exports(sent) {
		if next = next.Add(w.gap); sleep(ctx, time.Until(next)) != nil {
			break
		}
		senders.Go(func() error {
			return until(ctx, func() (bool, error) {
				status, body, err := fetch(ctx, "http://"+s.otlp+"/v1/traces", "application/x-protobuf", export)
				if status == http.StatusServiceUnavailable || err != nil && s.mayBeDown {
					return false, sleep(ctx, time.Second)
				} else if err == nil && status != http.StatusOK {
					err = fmt.Errorf("%s answered %d: %.200s", s.name, status, body)
				}
				return status == http.StatusOK, err
			})
		})
	}
	return senders.Wait()
}

// cost is what a side has spent on its loads so far.
type cost struct {
	wall, server, engine float64
}

// load sends a workload, waits until it is visible and merged, and adds what that took to total.
func (s *side) load(ctx context.Context, w workload, total *cost) error {
	began, server, engine := time.Now(), s.server.cpu(), s.engine.cpu()
	if err := s.send(ctx, w, &s.sent); err != nil {
		return err
	}
	if err := s.finish(ctx); err != nil {
		return err
	}
	total.wall += time.Since(began).Seconds()
	err := until(ctx, func() (bool, error) {
		if s.db == nil {
			return true, nil
		}
		merges, err := s.count(ctx, "SELECT count() FROM system.merges")
		return merges == 0, err
	})
	total.server, total.engine = total.server+s.server.cpu()-server, total.engine+s.engine.cpu()-engine
	return err
}

const costHeader = "side | spans | wall s | load average | server CPU-s | engine CPU-s | spans/CPU-s | server MB | engine MB | disk B/span | by table"

// diskSize also names the bytes a span of each table that has one or more.
func (s *side) diskSize(ctx context.Context) (size uint64, byTable string, err error) {
	if s.db == nil {
		size, err = folderSize(s.dir)
		return size, "", err
	}
	// Parts that were merged away only wait to be deleted.
	err = s.db.QueryRow(ctx, `SELECT sum(bytes), arrayStringConcat(groupArrayIf(concat(table, ' ', round(bytes / ?, 1)), bytes >= ?), ', ')
		FROM (SELECT table, sum(bytes_on_disk) AS bytes FROM system.parts WHERE active AND database = currentDatabase() GROUP BY table ORDER BY bytes DESC)`,
		s.sent.Spans, s.sent.Spans).Scan(&size, &byTable)
	return size, byTable, err
}

// report prints a row under costHeader.
func (s *side) report(ctx context.Context, c cost) error {
	size, byTable, err := s.diskSize(ctx)
	spans := float64(s.sent.Spans)
	row("%s | %.0f | %.1f | %.1f | %.1f | %.1f | %.0f | %.0f | %.0f | %.1f | %s", s.name, spans, c.wall, loadAverage(),
		c.server, c.engine, spans/(c.server+c.engine), s.server.peakMB(), s.engine.peakMB(), float64(size)/spans, byTable)
	return err
}
