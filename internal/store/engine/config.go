package engine

import (
	"crypto/sha256"
	"fmt"
	"html"
	"os"
	"path/filepath"
)

// Files in the engine's folder.
const (
	serverFile = "config.xml"
	usersFile  = "users.xml"
	upFile     = "up.sql"
	downFile   = "down.sql"
	logFile    = "engine.log"
	outputFile = "output.log"
)

// The pools default to the number of cores, which stalls merges on small machines. By default the memory
// worker wakes twenty times a second, each table looks for work several times a second although an insert tells
// it, and every merge works out statistics that no query here gains by.
const serverXML = `<clickhouse>
  <users_config>%s</users_config>
  <listen_host>127.0.0.1</listen_host>
  <tcp_port>%d</tcp_port>
  <max_server_memory_usage>%d</max_server_memory_usage>
  <background_pool_size>8</background_pool_size>
  <background_schedule_pool_size>16</background_schedule_pool_size>
  <access_control_improvements>
    <select_from_system_db_requires_grant>true</select_from_system_db_requires_grant>
    <settings_constraints_replace_previous>true</settings_constraints_replace_previous>
  </access_control_improvements>
  <memory_worker_period_ms>1000</memory_worker_period_ms>
  <config_reload_interval_ms>3600000</config_reload_interval_ms>
  <background_processing_pool_thread_sleep_seconds_if_nothing_to_do>10</background_processing_pool_thread_sleep_seconds_if_nothing_to_do>
  <background_streaming_processing_pool_thread_sleep_seconds_if_nothing_to_do>600</background_streaming_processing_pool_thread_sleep_seconds_if_nothing_to_do>
  <merge_tree><auto_statistics_types></auto_statistics_types>%s</merge_tree>
  <send_crash_reports><enabled>false</enabled></send_crash_reports>
  %s
</clickhouse>
`

// The engine logs itself in as "default" and cannot give a password. That login takes
// the user's only session, which shuts everyone else out of it. The default profile
// spares each statement two timers, a table of counters and a hand-over to other threads. By default
// a query gets a thread for each free GiB, which under the engine's limit is one.
const usersXML = `<clickhouse>
  <profiles>
    <default>
      <query_profiler_real_time_period_ns>0</query_profiler_real_time_period_ns>
      <query_profiler_cpu_time_period_ns>0</query_profiler_cpu_time_period_ns>
      <send_profile_events>0</send_profile_events>
      <max_threads_min_free_memory_per_thread>134217728</max_threads_min_free_memory_per_thread>
      <local_filesystem_read_method>pread</local_filesystem_read_method>
    </default>
    <boot><max_sessions_for_user>1</max_sessions_for_user></boot>
    <reader>
      <readonly>1</readonly>
      <max_execution_time>30</max_execution_time>
      <max_memory_usage>500000000</max_memory_usage>
      <max_memory_usage_for_user>700000000</max_memory_usage_for_user>
      <max_threads>2</max_threads>
      <cancel_http_readonly_queries_on_client_close>1</cancel_http_readonly_queries_on_client_close>
      <constraints><max_execution_time><min>0.001</min><max>30</max><changeable_in_readonly/></max_execution_time></constraints>
    </reader>
  </profiles>
  <users>
    <default>
      <password/>
      <profile>boot</profile>
      <networks><ip>127.0.0.1</ip></networks>
      <grants><query>GRANT SYSTEM LISTEN ON *.*</query></grants>
    </default>
    <app>
      <password_sha256_hex>%[1]x</password_sha256_hex>
      <profile>default</profile>
      <networks><ip>127.0.0.1</ip></networks>
    </app>
    <reader>
      <password_sha256_hex>%[1]x</password_sha256_hex>
      <profile>reader</profile>
      <networks><ip>127.0.0.1</ip></networks>
      <grants>
        <query>GRANT SELECT ON default.runs_v1</query>
        <query>GRANT SELECT ON default.attempts_v1</query>
        <query>GRANT SELECT ON default.findings_v1</query>
      </grants>
    </reader>
  </users>
</clickhouse>
`

// A merged part replaces the parts that were synced, so it must be synced too.
const fsyncXML = `<fsync_after_insert>1</fsync_after_insert><fsync_part_directory>1</fsync_part_directory>
  <min_rows_to_fsync_after_merge>1</min_rows_to_fsync_after_merge>`

func writeConfig(o Options) error {
	var mergeTree string
	if o.Fsync {
		mergeTree = fsyncXML
	}
	up, down := "SYSTEM START LISTEN TCP", "SYSTEM STOP LISTEN TCP"
	if o.HTTP {
		o.ServerConfig += fmt.Sprintf("<http_port>%d</http_port>", o.httpPort)
		// HTTP is first, so that an engine that answers a ping has both ports.
		up, down = "SYSTEM START LISTEN HTTP; "+up, "SYSTEM STOP LISTEN HTTP; "+down
	}
	usersPath := html.EscapeString(filepath.Join(o.Dir, usersFile))
	for name, text := range map[string]string{
		serverFile: fmt.Sprintf(serverXML, usersPath, o.Port, o.MaxMemory, mergeTree, o.ServerConfig),
		usersFile:  fmt.Sprintf(usersXML, sha256.Sum256([]byte(o.Password))),
		upFile:     up,
		downFile:   down,
	} {
		if err := os.WriteFile(filepath.Join(o.Dir, name), []byte(text), 0o600); err != nil {
			return err
		}
	}
	return nil
}
