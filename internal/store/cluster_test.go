package store

import (
	"io/fs"
	"regexp"
	"strings"
	"testing"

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
	understood := regexp.MustCompile(`^CREATE (VIEW |TABLE IF NOT EXISTS \w+_local .* ENGINE = Replicated\w*MergeTree\('/retrylens/main/lens/2/\w+', 'b:9000'|TABLE IF NOT EXISTS \w+ AS \w+_local ENGINE = Distributed)`)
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
