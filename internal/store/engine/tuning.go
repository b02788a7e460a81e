package engine

// These spare work that pays off on a large server, and that costs a small one more than all else when it
// is idle or takes a few rows a second. Their names are those of the built-in version, so no other server gets them.
const (
	// By default the memory worker wakes twenty times a second, and every merge works out statistics of every column.
	serverTuning = `<clickhouse>
  <memory_worker_period_ms>500</memory_worker_period_ms>
  <merge_tree><auto_statistics_types></auto_statistics_types></merge_tree>
</clickhouse>
`
	userTuning = `<clickhouse><profiles><default>
  <query_profiler_real_time_period_ns>0</query_profiler_real_time_period_ns>
  <query_profiler_cpu_time_period_ns>0</query_profiler_cpu_time_period_ns>
  <send_profile_events>0</send_profile_events>
  <use_statistics>0</use_statistics>
  <local_filesystem_read_method>pread</local_filesystem_read_method>
</default></profiles></clickhouse>
`
)
