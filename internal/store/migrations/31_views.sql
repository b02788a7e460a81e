-- +goose NO TRANSACTION
-- +goose Up

-- These views are a contract: a column may be added at the end, and none may go or change its meaning.
-- They read with their maker's rights, so that a login needs none on the tables.

CREATE OR REPLACE VIEW runs_v1 DEFINER = CURRENT_USER SQL SECURITY DEFINER AS
SELECT
    id,
    toString(service) AS service,
    toString(tags.value[indexOf(tags.key, 'environment')]) AS environment,
    toString(tags.value[indexOf(tags.key, 'version')]) AS version,
    toString(tags.value[indexOf(tags.key, 'team')]) AS team,
    user,
    mapApply((key, value) -> (substring(key, 7), value),
        mapFilter((key, value) -> startsWith(key, 'label.'), CAST((tags.key, tags.value) AS Map(String, String)))) AS labels,
    task,
    name,
    start,
    addNanoseconds(start, duration_ns) AS end,
    duration_ns,
    toString(outcome) AS outcome,
    toString(drill) AS drill,
    model_calls, model_attempts, tool_calls, tool_attempts, retries, input_tokens, output_tokens,
    cost_usd, retry_cost_usd, loop_cost_usd,
    retry_cost_usd + loop_cost_usd AS waste_usd,
    unpriced_attempts, usage_missing_attempts, cost_at_most_attempts, cost_at_least_attempts,
    unknown_writes, breaker_trips, unlogged_calls,
    inferred_unlogged_calls, inferred_unlogged_cost_low_usd, inferred_unlogged_cost_high_usd,
    inferred_suspected_retries, inferred_repeated_cost_usd,
    multiplication, logged_attempts, time_lost_ns,
    blind, sampled, cut
FROM runs FINAL
WHERE is_run;

CREATE OR REPLACE VIEW attempts_v1 DEFINER = CURRENT_USER SQL SECURITY DEFINER AS
SELECT
    run_id,
    toString(service) AS service,
    toString(tags['environment']) AS environment,
    toString(tags['version']) AS version,
    toString(tags['team']) AS team,
    user,
    mapApply((key, value) -> (substring(key, 7), value), mapFilter((key, value) -> startsWith(key, 'label.'), tags)) AS labels,
    task,
    run_start,
    call,
    attempt,
    toBool(attempt > 1) AS retry,
    kind,
    toString(provider) AS provider,
    toString(target) AS target,
    started AS start,
    took AS duration_ns,
    nullIf(wait, -1) AS wait_ns,
    toString(layer) AS layer,
    toString(class) AS failure,
    toString(cause) AS cause,
    nullIf(code, 0) AS status,
    silent,
    if(span = toFixedString('', 8), '', lower(hex(span))) AS span_id,
    response_id,
    toBool(no_price) AS unpriced,
    toBool(no_usage) AS usage_missing,
    if(no_usage, NULL, input) AS input_tokens,
    if(no_usage, NULL, output) AS output_tokens,
    if(no_usage, NULL, cache_read) AS cache_read_tokens,
    if(no_usage, NULL, cache_write) AS cache_write_tokens,
    if(no_usage OR no_price, NULL, usd) AS cost_usd
FROM
(
    SELECT id AS run_id, service, CAST((tags.key, tags.value) AS Map(String, String)) AS tags, user, task, start AS run_start,
        t.call AS call, attempt, 'model' AS kind, t.provider AS provider, t.name AS target, t.start AS started, t.duration_ns AS took,
        t.wait_ns AS wait, t.layer AS layer, t.class AS class, t.cause AS cause, t.status AS code, t.silent AS silent, t.span_id AS span,
        t.response_id AS response_id, t.unpriced AS no_price, t.reported IN ('broken', 'unreported') AS no_usage,
        t.input_tokens AS input, t.output_tokens AS output, t.cache_read_tokens AS cache_read, t.cache_write_tokens AS cache_write, t.cost_usd AS usd
    FROM runs FINAL
    ARRAY JOIN model_tries AS t, arrayEnumerateUniq(model_tries.call) AS attempt
    WHERE is_run
    UNION ALL
    SELECT id, service, CAST((tags.key, tags.value) AS Map(String, String)), user, task, start,
        t.call, attempt, 'tool', '', t.name, t.start, t.duration_ns,
        t.wait_ns, t.layer, t.class, t.cause, t.status, t.silent, t.span_id,
        '', false, 0,
        toInt64(0), toInt64(0), toInt64(0), toInt64(0), toDecimal128(0, 18)
    FROM runs FINAL
    ARRAY JOIN tool_tries AS t, arrayEnumerateUniq(tool_tries.call) AS attempt
    WHERE is_run
);

CREATE OR REPLACE VIEW findings_v1 DEFINER = CURRENT_USER SQL SECURITY DEFINER AS
WITH
(
    -- The mutes in force, each as the pairs that a finding must have.
    SELECT groupArray(arrayConcat(
        [('rule', rule), ('target', target)],
        arrayFilter(pair -> pair.1 != 'labels' AND pair.2 != '', arrayPushBack(JSONExtractKeysAndValues(scope, 'String'), ('service', service))),
        arrayMap(pair -> ('label.' || pair.1, pair.2), JSONExtractKeysAndValues(scope, 'labels', 'String'))))
    FROM (SELECT * FROM mutes ORDER BY at DESC LIMIT 1 BY rule, service, target, scope)
    WHERE reason != ''
) AS mutes_in_force
SELECT
    run_id,
    service,
    tags['environment'] AS environment,
    tags['version'] AS version,
    tags['team'] AS team,
    user,
    mapApply((key, value) -> (substring(key, 7), value), mapFilter((key, value) -> startsWith(key, 'label.'), tags)) AS labels,
    task,
    run_start,
    rule, severity, grade, kind, provider, target,
    nullIf(JSONExtract(json, 'call', 'UInt32'), 0) AS call,
    JSONExtractString(json, 'message') AS message,
    JSONExtractString(json, 'fix') AS fix,
    wasted_usd, wasted_time_ns, wasted_attempts,
    toBool(arrayExists(mute -> hasAll(arrayConcat(CAST(tags AS Array(Tuple(String, String))),
        [('rule', rule), ('target', target), ('service', service), ('user', user)]), mute), mutes_in_force)) AS muted
FROM
(
    SELECT id AS run_id, toString(service) AS service, CAST((tags.key, tags.value) AS Map(String, String)) AS tags, user, task, start AS run_start,
        toString(f.rule) AS rule, toString(f.severity) AS severity, toString(f.grade) AS grade,
        toString(f.kind) AS kind, toString(f.provider) AS provider, toString(f.name) AS target,
        f.wasted_usd AS wasted_usd, f.wasted_time_ns AS wasted_time_ns, f.wasted_attempts AS wasted_attempts, json
    FROM runs FINAL
    ARRAY JOIN findings AS f, arrayResize(JSONExtractArrayRaw(findings_json), length(findings.rule)) AS json
    WHERE is_run
);
