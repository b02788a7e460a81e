package store

import (
	"archive/zip"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
	"github.com/klauspost/compress/zstd"
)

// A backup is a zip of a manifest and of each table's rows as chunks of ClickHouse's RowBinary.
// ClickHouse's own BACKUP writes on the server's disk, which a hosted server does not allow.
const (
	manifestName = "retrylens-backup.json"
	chunkBytes   = 8 << 20
)

type manifest struct {
	Schema int64        `json:"schema"`
	Began  time.Time    `json:"began"`
	Tables []savedTable `json:"tables"`
	// Retention is zero in the backups of release 1, and where serve never ran.
	Retention Retention `json:"retention"`
}

type savedTable struct {
	Name    string   `json:"name"`
	Columns []string `json:"columns"`
	Types   []string `json:"types"`
	Rows    uint64   `json:"rows"`
	// Records counts what the rows of evidence hold.
	Records uint64 `json:"records,omitempty"`
	Chunks  int    `json:"chunks"`
}

func (t *savedTable) chunkName(number int) string {
	return fmt.Sprintf("%s/%06d.rowbinary", t.Name, number)
}

func (t *savedTable) columnList() string { return "`" + strings.Join(t.Columns, "`, `") + "`" }

// Contents says how much a backup holds.
type Contents struct {
	Began time.Time
	// Rows counts each record of Evidence as one.
	Evidence, Rows uint64
}

func (m *manifest) contents() Contents {
	c := Contents{Began: m.Began}
	for _, table := range m.Tables {
		c.Evidence, c.Rows = c.Evidence+table.Records, c.Rows+cmp.Or(table.Records, table.Rows)
	}
	return c
}

// backupOrder is the reverse of the order of writes, so that a backup of a running server never
// holds a row without those that it rests on. By name, alerts already come before their
// messages, decisions before their cases, and imports before their lines.
func (s schema) backupOrder() []string {
	rank := map[string]int{"touches": -3, "summaries": -2, "marks": -2, "runs": -1, "evidence": 1}
	tables := slices.DeleteFunc(slices.Collect(maps.Keys(s.engines)), func(name string) bool { return name == "replicas" || name == "rollups" })
	slices.SortFunc(tables, func(a, b string) int { return cmp.Or(rank[a]-rank[b], strings.Compare(a, b)) })
	return tables
}

// source selects the rows that count, since a copy loses the order of inserts that settles ties.
func (s schema) source(table string) string {
	switch {
	case table == "case_decisions":
		return "case_history"
	case s.engines[table] != "MergeTree":
		return table + " FINAL"
	}
	return table
}

// Backup writes all that was acknowledged before it began. It leaves the archive open.
func (s *Store) Backup(ctx context.Context, archive *zip.Writer) (Contents, error) {
	known, err := readSchema()
	if err != nil {
		return Contents{}, err
	}
	archive.RegisterCompressor(zstd.ZipMethodWinZip, zstd.ZipCompressor(zstd.WithEncoderLevel(zstd.SpeedFastest)))
	m := manifest{Schema: known.version, Began: time.Now().UTC()}
	if m.Retention, err = s.Retention(ctx); err != nil {
		return Contents{}, err
	}
	for _, name := range known.backupOrder() {
		table := savedTable{Name: name}
		if err := s.saveTable(ctx, archive, &table, known.source(name)); err != nil {
			return Contents{}, fmt.Errorf("back up %s: %w", name, err)
		}
		m.Tables = append(m.Tables, table)
	}
	entry, err := archive.Create(manifestName)
	if err != nil {
		return Contents{}, err
	}
	return m.contents(), json.NewEncoder(entry).Encode(m)
}

func (s *Store) saveTable(ctx context.Context, archive *zip.Writer, table *savedTable, source string) error {
	err := s.Conn.QueryRow(ctx, `SELECT groupArray(name), groupArray(type) FROM system.columns
		WHERE database = currentDatabase() AND table = ? AND default_kind IN ('', 'DEFAULT')`, table.Name).Scan(&table.Columns, &table.Types)
	if err != nil {
		return err
	}
	recordsColumn := "toUInt32(0)"
	if table.Name == "evidence" {
		recordsColumn = "records"
	}
	var chunk []byte
	flush := func() error {
		entry, err := archive.CreateHeader(&zip.FileHeader{Name: table.chunkName(table.Chunks), Method: zstd.ZipMethodWinZip})
		if err == nil {
			_, err = entry.Write(chunk)
		}
		chunk, table.Chunks = chunk[:0], table.Chunks+1
		return err
	}
	err = s.EachRow(ctx, func(rows driver.Rows) error {
		var row string
		var records uint32
		if err := rows.Scan(&row, &records); err != nil {
			return err
		}
		table.Records += uint64(records)
		if chunk, table.Rows = append(chunk, row...), table.Rows+1; len(chunk) < chunkBytes {
			return nil
		}
		return flush()
	}, `SELECT formatRow('RowBinary', `+table.columnList()+`), `+recordsColumn+` FROM `+source+` SETTINGS max_block_size = 2048, max_threads = 2`)
	if err != nil || len(chunk) == 0 {
		return err
	}
	return flush()
}
