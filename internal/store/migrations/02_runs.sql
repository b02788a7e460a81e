-- +goose NO TRANSACTION
-- +goose Up

-- One row a run, replaced whole by each audit. Read it with FINAL and count only is_run.
--
-- The anchor is the minute in which the run seemed to start at its first audit. It never
-- changes, so the key survives late spans, and it keeps runs of the same time together, so
-- the index on start skips all others. Filter on start, never on anchor.
CREATE TABLE IF NOT EXISTS runs
(
    anchor  DateTime('UTC'),
    id      String CODEC(ZSTD(1)),
    version UInt64,
    arrived DateTime('UTC'),
    audited DateTime('UTC') DEFAULT now(),
    -- Random, and shared by rows that were written together. Its sum shows whether some rows have changed.
    stamp   UInt64,
    -- The time of the run's first audit.
    found   DateTime64(9, 'UTC') CODEC(Delta, LZ4),
    -- The run first came from a file, so it never alerts.
    imported Bool,
    -- False for a row that only carries breaker events, replaces an earlier one, or is set aside.
    is_run  Bool,
    -- Why the audit crashed.
    set_aside String,

    service  LowCardinality(String),
    instance String,
    name     String,
    task     String,
    user     String,
    start    DateTime64(9, 'UTC') CODEC(Delta, LZ4),
    duration_ns Int64,
    outcome  LowCardinality(String),
    drill    LowCardinality(String),
    blind    Bool,
    sampled  Bool,
    cut      Bool,
    evidence UInt32,
    -- Only the tap has seen the run, and telemetry may still claim it.
    provisional Bool,

    model_calls            Int64,
    model_attempts         Int64,
    tool_calls             Int64,
    tool_attempts          Int64,
    retries                Int64,
    input_tokens           Int64,
    output_tokens          Int64,
    cost_usd               Decimal(38, 18),
    retry_cost_usd         Decimal(38, 18),
    unpriced_attempts      Int64,
    usage_missing_attempts Int64,
    unknown_writes         Int64,
    breaker_trips          Int64,
    unlogged_calls         Int64,
    inferred_unlogged_calls         Int64,
    inferred_unlogged_cost_low_usd  Decimal(38, 18),
    inferred_unlogged_cost_high_usd Decimal(38, 18),
    inferred_suspected_retries      Int64,
    multiplication  Float64,
    logged_attempts Int64,
    time_lost_ns    Int64,
    -- The factors of the call with the most attempts, as in "3 × 9".
    factors LowCardinality(String),

    models  Array(LowCardinality(String)),
    tools   Array(LowCardinality(String)),
    classes Array(LowCardinality(String)),

    -- The calls that began at each model or tool, added up.
    targets Nested(
        kind           LowCardinality(String),
        provider       LowCardinality(String),
        name           LowCardinality(String),
        effect         LowCardinality(String),
        calls          UInt32,
        attempts       UInt32,
        failed_calls   UInt32,
        unpriced       UInt32,
        usage_missing  UInt32,
        writes         Bool,
        blind          Bool,
        cost_usd       Decimal(38, 18),
        retry_cost_usd Decimal(38, 18),
        time_lost_ns   Int64
    ),
    -- The calls that were retried or failed.
    troubles Nested(
        name   LowCardinality(String),
        failed Bool,
        start  DateTime64(9, 'UTC')
    ),
    -- The attempts at tools that failed.
    tool_failures Nested(
        name  LowCardinality(String),
        class LowCardinality(String)
    ),
    tool_tries Nested(
        name        LowCardinality(String),
        -- On a call's first attempt the number of its attempts, and else 0.
        opens       UInt32,
        start       DateTime64(9, 'UTC'),
        duration_ns Int64,
        failed      Bool,
        -- Telemetry reports the attempt, and no tap record is joined to it.
        untapped    Bool
    ) CODEC(ZSTD(1)),
    model_tries Nested(
        name               LowCardinality(String),
        opens              UInt32,
        start              DateTime64(9, 'UTC'),
        duration_ns        Int64,
        failed             Bool,
        untapped           Bool,
        provider           LowCardinality(String),
        response_id        String,
        -- It ended a call whose cost is not all retry cost.
        useful             Bool,
        -- The rest is what sets an attempt against a provider's bill.
        billed_provider    LowCardinality(String),
        billed_model       LowCardinality(String),
        -- Its usage is 'logged' or 'tapped', or missing as it was 'broken' or 'unreported', or '' for a refusal.
        reported           LowCardinality(String),
        unpriced           Bool,
        input_tokens       Int64,
        output_tokens      Int64,
        cache_read_tokens  Int64,
        cache_write_tokens Int64,
        cost_usd           Decimal(38, 18),
        estimate_low_usd   Decimal(38, 18),
        estimate_high_usd  Decimal(38, 18)
    ) CODEC(ZSTD(1)),
    findings Nested(
        rule            LowCardinality(String),
        severity        LowCardinality(String),
        grade           LowCardinality(String),
        kind            LowCardinality(String),
        provider        LowCardinality(String),
        name            LowCardinality(String),
        wasted_usd      Decimal(38, 18),
        wasted_time_ns  Int64,
        wasted_attempts Int64
    ),
    -- What budgets count: each repeat, and each call's retry cost.
    charges Nested(
        target         LowCardinality(String),
        tool           LowCardinality(String),
        at             DateTime64(9, 'UTC'),
        retries        Int64,
        retry_cost_usd Decimal(38, 18)
    ),
    breaker_events Nested(
        service  LowCardinality(String),
        instance String,
        name     LowCardinality(String),
        target   LowCardinality(String),
        change   LowCardinality(String),
        previous LowCardinality(String),
        at       DateTime64(9, 'UTC')
    ),

    -- The API's JSON of the findings, and of what the evidence can show.
    findings_json   String CODEC(ZSTD(1)),
    visibility_json LowCardinality(String) CODEC(ZSTD(1)),
    -- The whole run, as internal/store/compact writes it.
    detail String CODEC(ZSTD(1)),

    INDEX by_start start TYPE minmax GRANULARITY 1,
    INDEX by_audited audited TYPE minmax GRANULARITY 1,
    INDEX by_id id TYPE bloom_filter(0.001) GRANULARITY 1,
    INDEX by_task task TYPE bloom_filter(0.01) GRANULARITY 1,
    INDEX by_response_id model_tries.response_id TYPE bloom_filter(0.001) GRANULARITY 1,

    -- It counts every version of a run, so it shows what has changed and is no total of runs.
    PROJECTION hours (SELECT toStartOfHour(anchor), count(), sum(stamp), min(start), max(start) GROUP BY toStartOfHour(anchor))
)
ENGINE = ReplacingMergeTree(version)
PARTITION BY toYYYYMM(anchor)
ORDER BY (anchor, id)
-- Merging row by row is slow with so many arrays, so all but small parts are merged column by column.
SETTINGS index_granularity = 1024, vertical_merge_algorithm_min_rows_to_activate = 4096, merge_selector_base = 8,
    deduplicate_merge_projection_mode = 'rebuild', materialize_ttl_recalculate_only = 1;

-- Every change to what audits depend on is a row, so the number of rows is the revision.
-- All processes audit with the newest config, whichever of them was given the file.
CREATE TABLE IF NOT EXISTS revisions
(
    at       DateTime64(9, 'UTC') DEFAULT now64(9),
    -- NULL where the change was not to the config.
    config   Nullable(String),
    by_serve Bool
)
ENGINE = MergeTree
ORDER BY at;
