ALTER TABLE runs ADD COLUMN product_version VARCHAR;
ALTER TABLE runs ADD COLUMN dagster_version VARCHAR;
ALTER TABLE runs ADD COLUMN rules_version VARCHAR;

-- The rows of `metrics` that are final. They outlive the runs and leads that they were counted from.
CREATE TABLE final_weeks (
    week_start DATE NOT NULL,
    runs BIGINT, runs_succeeded BIGINT, runs_failed BIGINT, success_rate DOUBLE, error_rate DOUBLE,
    median_run_seconds DOUBLE, p95_run_seconds DOUBLE,
    excluded_runs BIGINT, manual_runs BIGINT, demo_runs BIGINT, drill_runs BIGINT, induced_runs BIGINT,
    received BIGINT, leads BIGINT, duplicates BIGINT, rejected BIGINT,
    leads_by_outcome MAP(VARCHAR, BIGINT), rejections_by_reason MAP(VARCHAR, BIGINT),
    dead_lettered_leads BIGINT, dead_letter_rate DOUBLE,
    median_seconds_to_sheet DOUBLE, p95_seconds_to_sheet DOUBLE,
    product_version VARCHAR, dagster_version VARCHAR, rules_version VARCHAR
);

-- When the metrics were last asked for. A view has no clock, and a quiet week needs its row too.
CREATE TABLE metrics_horizon (counted_at TIMESTAMP);
INSERT INTO metrics_horizon VALUES (NULL);

-- Each signed disposition and each revocation. The latest one is in force.
CREATE TABLE certificates (
    certificate_id VARCHAR NOT NULL,  -- a digest of `statement`
    position INTEGER NOT NULL,
    statement VARCHAR NOT NULL,  -- JSON: who signed what, when, and on which evidence
    expired_at TIMESTAMP  -- when the owner was warned
);
