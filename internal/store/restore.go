package store

import (
	"archive/zip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/ext"
	"github.com/klauspost/compress/zstd"
)

// restoreMarker is a table that exists during a restore. Half a restore would show low totals.
const restoreMarker = "restore_unfinished"

var errHalfRestored = errors.New("a restore into this database has not finished; " +
	"if it was interrupted, restore again into an empty database or data folder")

// Backup is a backup file that has been checked.
type Backup struct {
	archive *zip.Reader
	manifest
}

// CheckBackup reads a backup through, so that a damaged one restores nothing.
func CheckBackup(archive *zip.Reader) (*Backup, error) {
	known, err := readSchema()
	if err != nil {
		return nil, err
	}
	archive.RegisterDecompressor(zstd.ZipMethodWinZip, zstd.ZipDecompressor())
	b := &Backup{archive: archive}
	text, err := fs.ReadFile(archive, manifestName)
	if err != nil || json.Unmarshal(text, &b.manifest) != nil {
		return nil, errors.New("this zip is not a backup of retrylens")
	}
	if b.Schema > known.version {
		return nil, errors.New("the backup was written by a newer retrylens; upgrade this one")
	}
	for _, table := range b.Tables {
		// The names go into a statement.
		isOdd := func(name string) bool { return !plainName.MatchString(name) }
		if known.engines[table.Name] == "" || len(table.Columns) != len(table.Types) || slices.ContainsFunc(table.Columns, isOdd) {
			return nil, fmt.Errorf("the backup is damaged: it describes an unknown table %q", table.Name)
		}
		for number := range table.Chunks {
			if _, err := b.chunk(&table, number); err != nil {
				return nil, fmt.Errorf("the backup is damaged: %w", err)
			}
		}
	}
	return b, nil
}

func (b *Backup) chunk(table *savedTable, number int) ([]byte, error) {
	// A chunk ends with a whole row, and one run's row can be large.
	const largestChunk = 1 << 30
	entry, err := b.archive.Open(table.chunkName(number))
	if err != nil {
		return nil, err
	}
	defer entry.Close()
	if info, err := entry.Stat(); err != nil || info.Size() > largestChunk {
		return nil, fmt.Errorf("%s is too large", table.chunkName(number))
	}
	return io.ReadAll(entry)
}

// Restore loads a backup into a database that holds nothing yet.
func (s *Store) Restore(ctx context.Context, b *Backup) (Contents, error) {
	switch empty, err := s.IsEmpty(ctx); {
	case err != nil:
		return Contents{}, err
	case !empty:
		return Contents{}, errors.New("the database already holds data, and nothing was changed; restore into an empty database or data folder")
	}
	if err := s.Conn.Exec(ctx, `CREATE TABLE `+restoreMarker+` (unused UInt8) ENGINE = Null`); err != nil {
		return Contents{}, err
	}
	// What an earlier start of serve has set here would delete rows as they are restored.
	if err := s.SetRetention(ctx, Retention{}); err != nil {
		return Contents{}, err
	}
	for _, table := range slices.Backward(b.Tables) {
		for number := range table.Chunks {
			chunk, err := b.chunk(&table, number)
			if err == nil {
				err = s.loadChunk(ctx, &table, chunk)
			}
			if err != nil {
				return Contents{}, fmt.Errorf("restore %s: %w", table.Name, err)
			}
		}
	}
	if b.Retention != (Retention{}) {
		kept, err := s.Covering(ctx, b.Retention)
		if err == nil {
			err = s.SetRetention(ctx, kept)
		}
		if err != nil {
			return Contents{}, err
		}
	}
	return b.contents(), s.Conn.Exec(ctx, `DROP TABLE `+restoreMarker)
}

func (s *Store) loadChunk(ctx context.Context, table *savedTable, chunk []byte) error {
	sent, err := ext.NewTable("chunk", ext.Column("data", "String"))
	if err != nil {
		return err
	}
	if err := sent.Append(chunk); err != nil {
		return err
	}
	structure := make([]string, len(table.Types))
	for i, columnType := range table.Types {
		structure[i] = fmt.Sprintf("c%d %s", i, columnType)
	}
	// A chunk of a quiet service can span more days than an insert may by default.
	ctx = clickhouse.Context(ctx, clickhouse.WithExternalTable(sent),
		clickhouse.WithSettings(clickhouse.Settings{"max_partitions_per_insert_block": 0}))
	return s.Conn.Exec(ctx, `INSERT INTO `+table.Name+` (`+table.columnList()+`)
		SELECT * FROM format(RowBinary, ?, assumeNotNull((SELECT data FROM chunk)))`, strings.Join(structure, ", "))
}

// IsEmpty reports whether the database holds no more than a start of serve leaves.
func (s *Store) IsEmpty(ctx context.Context) (bool, error) {
	known, err := readSchema()
	if err != nil {
		return false, err
	}
	for _, table := range known.backupOrder() {
		var rows uint64
		if err := s.Conn.QueryRow(ctx, `SELECT count() FROM `+table).Scan(&rows); err != nil || rows > 0 && table != "revisions" {
			return false, err
		}
	}
	return true, nil
}
