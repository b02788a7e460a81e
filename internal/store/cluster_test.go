package store

import (
	"archive/zip"
	"database/sql"
	"io/fs"
	"regexp"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/ClickHouse/clickhouse-go/v2"

	"github.com/retrylens/retrylens/internal/store/engine/enginetest"
)

// The test engine cannot replicate, so this is as far as replicated tables are tested.
func TestEveryMigrationHasAReplicatedFormThatParses(t *testing.T) {
	options, err := clickhouse.ParseDSN(enginetest.DSN(t))
	if err != nil {
		t.Fatal(err)
	}
	conn, err := clickhouse.Open(options)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	p := &place{cluster: "main", database: "lens", shard: 2, weights: []uint32{1, 1}, replica: "b:9000"}
	understood := regexp.MustCompile(`^(CREATE (OR REPLACE )?VIEW |ALTER TABLE \w+_local ` +
		`|CREATE TABLE IF NOT EXISTS \w+_local .* ENGINE = Replicated\w*MergeTree\('/retrylens/main/lens/2/\w+', 'b:9000'` +
		`|CREATE (OR REPLACE TABLE|TABLE IF NOT EXISTS) \w+ AS \w+_local ENGINE = Distributed)`)
	paths, _ := fs.Glob(migrations, "migrations/*.sql")
	for _, path := range paths {
		text, _ := migrations.ReadFile(path)
		for statement := range strings.SplitSeq(strings.TrimSuffix(p.distribute(string(text)), ";\n"), ";\n") {
			var parsed string
			if err := conn.QueryRow(t.Context(), "SELECT formatQuerySingleLine(?)", statement).Scan(&parsed); err != nil {
				t.Errorf("%s: %v", path, err)
			} else if !understood.MatchString(parsed) {
				t.Errorf("%s: distribute must learn what to make of: %.200s", path, parsed)
			}
		}
	}
}

// everyKindOfAlter has changes that a Distributed table takes, and those that only a local one does.
const everyKindOfAlter = `-- +goose NO TRANSACTION
-- +goose Up

ALTER TABLE runs
    ADD COLUMN IF NOT EXISTS probe Int64 DEFAULT 7,
    -- One more field of a Nested.
    ADD COLUMN IF NOT EXISTS model_tries.probe Array(UInt32) CODEC(ZSTD(1)),
    ADD INDEX IF NOT EXISTS by_probe probe TYPE minmax GRANULARITY 1;

ALTER TABLE mutes MODIFY SETTING merge_selector_base = 8;
`

func TestShardsTakeAnAlterAndEveryMigrationTwiceAndThenAnOldBackup(t *testing.T) {
	ctx := t.Context()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	s, err := Open(ctx, enginetest.Cluster(t, 2)[0])
	must(err)
	defer s.Close()

	files := fstest.MapFS{"migrations/999_probe.sql": {Data: []byte(everyKindOfAlter)}}
	paths, _ := fs.Glob(migrations, "migrations/*.sql")
	for _, path := range paths {
		text, _ := migrations.ReadFile(path)
		files[path] = &fstest.MapFile{Data: text}
	}
	must(migrate(ctx, s.nodes, files))
	// The second shard forgets its migrations, as if each had been cut off before it was recorded.
	must(eachNode(s.nodes[1:], func(_ *node, db *sql.DB) error {
		_, err := db.ExecContext(ctx, `DROP TABLE migrations`)
		return err
	}))
	must(eachNode(s.nodes[:1], func(_ *node, db *sql.DB) error {
		_, err := db.ExecContext(ctx, `ALTER TABLE migrations DELETE WHERE version_id = 999 SETTINGS mutations_sync = 1`)
		return err
	}))
	must(migrate(ctx, s.nodes, files))

	archive, err := zip.OpenReader("../../cmd/retrylens/testdata/released/1/backup.zip")
	must(err)
	defer archive.Close()
	backup, err := CheckBackup(&archive.Reader)
	must(err)
	_, err = s.Restore(ctx, backup)
	must(err)
	must(eachNode(s.nodes, func(n *node, db *sql.DB) error {
		var own, all, filled, indexes int
		var layout string
		err := db.QueryRowContext(ctx, `SELECT (SELECT count() FROM runs_local), count(),
				countIf(probe = 7 AND length(model_tries.probe) = length(model_tries.name)),
				(SELECT count() FROM system.data_skipping_indices WHERE table = 'runs_local' AND name = 'by_probe'),
				(SELECT comment FROM system.tables WHERE database = currentDatabase() AND name = 'runs')
			FROM runs`).Scan(&own, &all, &filled, &indexes, &layout)
		if err == nil && (own == 0 || own == all || filled != all || indexes != 1 || layout != n.place.layout()) {
			t.Errorf("shard %d has %d of %d runs, %d with the new columns, %d new indexes and the layout %q", n.place.shard, own, all, filled, indexes, layout)
		}
		return err
	}))
	checkClaims(t, s)
}
