package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"path"
	"regexp"
	"strconv"
	"strings"

	"github.com/ClickHouse/clickhouse-go/v2"
)

// localSuffix names the table that holds a node's own rows.
const localSuffix = "_local"

// shardKeys puts all rows of a run on one shard, where FINAL can see all of its versions.
// Every other table is small and lives whole on the first shard, so an insert into it is
// still atomic, and its block numbers still follow the order of commits.
var shardKeys = map[string]string{
	"evidence":  "cityHash64(lower(hex(trace)))",
	"pieces":    "cityHash64(lower(hex(trace)))",
	"summaries": "cityHash64(lower(hex(run)))",
	"marks":     "key",
	"runs":      "cityHash64(id)",
	"cases":     "cityHash64(run_id)",
}

var clusterSettings = clickhouse.Settings{
	// Otherwise an insert is acknowledged once it is queued for the shards.
	"distributed_foreground_insert": 1,
	// A subquery must see every shard, and a missing shard must not lower a total.
	"distributed_product_mode":  "global",
	"prefer_global_in_and_join": 1,
	"skip_unavailable_shards":   0,
	// An audit reads what was just written, so all reads and writes prefer the same replica.
	"load_balancing":           "in_order",
	"prefer_localhost_replica": 0,
	// Of two equal versions the later insert must win, even if it repeats an earlier block.
	"insert_deduplicate": 0,
	// ClickHouse writes a pushed-down time near 1970 in a form that the shards cannot read.
	"allow_push_predicate_ast_for_distributed_subqueries": 0,
	// INSERT ... SELECT must go by the sharding key too.
	"parallel_distributed_insert_select": 0,
}

// plainName is safe to write into a statement and a Keeper path.
var plainName = regexp.MustCompile(`^[\w.-]+$`)

// place is where a node stands in its cluster.
type place struct {
	cluster, database string
	shard             uint32
	// weights has one element a shard, and decides which shard gets a run.
	weights []uint32
	// replica names the node in Keeper. It is empty where there is no Keeper.
	replica string
}

// clusterNodes asks the server that options name for the members of a cluster.
func (s *Store) clusterNodes(ctx context.Context, options clickhouse.Options, cluster string) ([]node, error) {
	var members []struct {
		Host       string   `ch:"host_name"`
		Port       uint16   `ch:"port"`
		Shard      uint32   `ch:"shard_num"`
		Replica    uint32   `ch:"replica_num"`
		Replicates bool     `ch:"replicates"`
		Keeper     bool     `ch:"keeper"`
		Database   string   `ch:"database"`
		Weights    []uint32 `ch:"weights"`
	}
	err := s.Conn.Select(ctx, &members, `SELECT host_name, port, shard_num, replica_num,
			toBool(internal_replication) AS replicates, currentDatabase() AS database,
			toBool(ifNull((SELECT count() FROM system.tables WHERE database = 'system' AND name = 'zookeeper'), 0)) AS keeper,
			groupArrayIf(shard_weight, replica_num = 1) OVER (ORDER BY shard_num ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING) AS weights
		FROM system.clusters WHERE cluster = ? ORDER BY shard_num, replica_num`, cluster)
	if err != nil {
		return nil, fmt.Errorf("read the cluster %s from %s: %w", cluster, options.Addr[0], err)
	}
	if len(members) == 0 {
		return nil, fmt.Errorf("ClickHouse at %s has no cluster named %q in its remote_servers", options.Addr[0], cluster)
	}
	nodes := make([]node, len(members))
	for i, m := range members {
		switch {
		case !plainName.MatchString(cluster) || !plainName.MatchString(m.Database):
			return nil, errors.New("the names of the cluster and the database may hold only letters, digits, _, - and dots")
		case m.Replica > 1 && (!m.Keeper || !m.Replicates):
			return nil, fmt.Errorf("shard %d of %s has several replicas, which needs Keeper and internal_replication", m.Shard, cluster)
		}
		address := net.JoinHostPort(m.Host, strconv.Itoa(int(m.Port)))
		options.Addr = []string{address}
		nodes[i] = node{options, &place{cluster: cluster, database: m.Database, shard: m.Shard, weights: m.Weights}}
		if m.Keeper {
			nodes[i].place.replica = address
		}
	}
	return nodes, nil
}

// layout is kept as the comment of each Distributed table.
func (p *place) layout() string {
	if p == nil {
		return ""
	}
	return fmt.Sprintf("shard %d of the cluster %s with the weights %v", p.shard, p.cluster, p.weights)
}

// checkLayout refuses other shards than the data was written with. A run's new audit would go
// to another shard than its old one, and both would count.
func (p *place) checkLayout(stored string) error {
	if stored == p.layout() {
		return nil
	}
	const single = "a single server"
	return fmt.Errorf("the database was made as %s, and is now opened as %s; "+
		"correct ?cluster= in the address, or move the data with backup and restore", cmp.Or(stored, single), cmp.Or(p.layout(), single))
}

// distribute rewrites a migration for one node. Each table becomes a local one with a Distributed one over it.
func (p *place) distribute(migration string) string {
	// A Distributed table holds no rows and takes few kinds of ALTER, so it is made anew from the altered one.
	migration = alterTable.ReplaceAllStringFunc(migration, func(statement string) string {
		parts := alterTable.FindStringSubmatch(statement)
		name, changes := parts[1], parts[2]
		return "ALTER TABLE " + name + localSuffix + changes + ";\nCREATE OR REPLACE TABLE " + p.distributed(name)
	})
	return createTable.ReplaceAllStringFunc(migration, func(statement string) string {
		parts := createTable.FindStringSubmatch(statement)
		name, columns, engine, arguments, rest := parts[1], parts[2], parts[3], parts[4], parts[5]
		if p.replica != "" {
			engine = "Replicated" + engine
			keeper := fmt.Sprintf("'/retrylens/%s/%s/%d/%s', '%s'", p.cluster, p.database, p.shard, name, p.replica)
			arguments = strings.TrimSuffix(keeper+", "+arguments, ", ")
		}
		return fmt.Sprintf("CREATE TABLE IF NOT EXISTS %s%s\nENGINE = %s(%s)%s;\n", name+localSuffix, columns, engine, arguments, rest) +
			"CREATE TABLE IF NOT EXISTS " + p.distributed(name)
	})
}

// distributed defines the table over all shards' local ones, from its name to the statement's end.
func (p *place) distributed(name string) string {
	local := name + localSuffix
	return fmt.Sprintf("%s AS %s\nENGINE = Distributed('%s', '%s', '%s', %s) COMMENT '%s';\n",
		name, local, p.cluster, p.database, local, cmp.Or(shardKeys[name], "toUInt8(0)"), p.layout())
}

// rewrittenFS changes the text of SQL files as they are opened.
type rewrittenFS struct {
	files   fs.FS
	rewrite func(string) string
}

type rewrittenFile struct {
	fs.File
	text io.Reader
}

func (r rewrittenFS) Open(name string) (fs.File, error) {
	file, err := r.files.Open(name)
	if err != nil || path.Ext(name) != ".sql" {
		return file, err
	}
	text, err := io.ReadAll(file)
	return rewrittenFile{file, strings.NewReader(r.rewrite(string(text)))}, err
}

func (f rewrittenFile) Read(into []byte) (int, error) { return f.text.Read(into) }
