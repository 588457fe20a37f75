-- One row a week, from Monday 00:00 UTC. A lead or a rejection belongs to the week in which it was received.

-- Leads with a delivery that ran out of tries, whether or not it was delivered since.
CREATE OR REPLACE VIEW dead_lettered_leads AS
SELECT lead_no, max(dead_since) AS dead_since FROM outbox
WHERE dead_since IS NOT NULL AND is_delivery AND NOT induced AND lead_no IS NOT NULL GROUP BY 1;

CREATE OR REPLACE VIEW open_weeks AS
WITH opening AS (SELECT coalesce(max(week_start) + 7, DATE '2000-01-03')::TIMESTAMP AS since FROM final_weeks),
open_runs AS (
    SELECT *, date_trunc('week', started_at)::DATE AS week_start, epoch(finished_at - started_at) AS seconds,
        CASE WHEN trigger NOT IN ('sensor', 'schedule', 'command') THEN trigger
             WHEN induced THEN 'induced' ELSE 'production' END AS class
    FROM runs WHERE started_at >= (FROM opening)),
run_figures AS (
    SELECT week_start,
        count(*) FILTER (class = 'production') AS runs,
        count(*) FILTER (class = 'production' AND outcome = 'success') AS runs_succeeded,
        count(*) FILTER (class = 'production' AND outcome != 'success') AS runs_failed,
        quantile_cont(seconds, [0.5, 0.95]) FILTER (class = 'production') AS run_seconds,
        count(*) FILTER (class != 'production') AS excluded_runs,
        count(*) FILTER (class = 'manual') AS manual_runs,
        count(*) FILTER (class = 'demo') AS demo_runs,
        count(*) FILTER (class = 'drill') AS drill_runs,
        count(*) FILTER (class = 'induced') AS induced_runs
    FROM open_runs WHERE outcome IS NOT NULL GROUP BY 1),
verdict_counts AS (
    SELECT date_trunc('week', received_at)::DATE AS week_start, state, reason, count(*) AS count
    FROM submissions LEFT JOIN verdicts USING (submission_no) WHERE received_at >= (FROM opening) GROUP BY ALL),
submission_figures AS (
    SELECT week_start, sum(count)::BIGINT AS received,
        sum(count) FILTER (state = 'DUPLICATE')::BIGINT AS duplicates,
        sum(count) FILTER (state = 'VALIDATION_FAILED')::BIGINT AS rejected,
        map_from_entries(list((reason, count) ORDER BY reason) FILTER (state = 'VALIDATION_FAILED')) AS reasons
    FROM verdict_counts GROUP BY 1),
lead_figures AS (
    SELECT date_trunc('week', created_at)::DATE AS week_start, count(*) AS leads,
        histogram(coalesce(outcome, 'WAITING'))::MAP(VARCHAR, BIGINT) AS outcomes,
        count(dead.lead_no) AS dead_lettered_leads,
        -- When a row that we found in the sheet got there is unknown.
        quantile_cont(epoch(appended_at - created_at), [0.5, 0.95]) FILTER (found.lead_no IS NULL) AS seconds_to_sheet
    FROM leads
    LEFT JOIN dead_lettered_leads dead ON dead.lead_no = leads.lead_no
    LEFT JOIN (SELECT DISTINCT lead_no FROM outbox WHERE result = 'found' AND kind = 'append') found
        ON found.lead_no = leads.lead_no
    WHERE created_at >= (FROM opening) GROUP BY 1),
weeks AS (
    SELECT unnest(generate_series(min(week_start), max(week_start), INTERVAL 7 DAYS))::DATE AS week_start FROM (
        SELECT week_start FROM open_runs UNION SELECT week_start FROM submission_figures
        UNION SELECT max(week_start) + 7 FROM final_weeks
        UNION SELECT date_trunc('week', counted_at)::DATE FROM metrics_horizon WHERE counted_at >= (FROM opening))),
stamps AS (
    SELECT date_trunc('week', started_at)::DATE AS week_start,
        arg_max(product_version, (started_at, rowid)) AS product_version,
        arg_max(dagster_version, (started_at, rowid)) AS dagster_version,
        arg_max(rules_version, (started_at, rowid)) AS rules_version
    FROM runs GROUP BY 1)
SELECT weeks.week_start,
    coalesce(r.runs, 0) AS runs, coalesce(r.runs_succeeded, 0) AS runs_succeeded,
    coalesce(r.runs_failed, 0) AS runs_failed,
    r.runs_succeeded / nullif(r.runs, 0) AS success_rate, r.runs_failed / nullif(r.runs, 0) AS error_rate,
    round(r.run_seconds[1], 3) AS median_run_seconds, round(r.run_seconds[2], 3) AS p95_run_seconds,
    coalesce(r.excluded_runs, 0) AS excluded_runs, coalesce(r.manual_runs, 0) AS manual_runs,
    coalesce(r.demo_runs, 0) AS demo_runs, coalesce(r.drill_runs, 0) AS drill_runs,
    coalesce(r.induced_runs, 0) AS induced_runs,
    coalesce(s.received, 0) AS received, coalesce(l.leads, 0) AS leads, coalesce(s.duplicates, 0) AS duplicates,
    coalesce(s.rejected, 0) AS rejected,
    coalesce(l.outcomes, MAP {}) AS leads_by_outcome, coalesce(s.reasons, MAP {}) AS rejections_by_reason,
    coalesce(l.dead_lettered_leads, 0) AS dead_lettered_leads, l.dead_lettered_leads / l.leads AS dead_letter_rate,
    round(l.seconds_to_sheet[1], 3) AS median_seconds_to_sheet, round(l.seconds_to_sheet[2], 3) AS p95_seconds_to_sheet,
    stamps.product_version, stamps.dagster_version, stamps.rules_version
FROM weeks
LEFT JOIN run_figures r ON r.week_start = weeks.week_start
LEFT JOIN submission_figures s ON s.week_start = weeks.week_start
LEFT JOIN lead_figures l ON l.week_start = weeks.week_start
ASOF LEFT JOIN stamps ON weeks.week_start >= stamps.week_start;

CREATE OR REPLACE VIEW metrics AS
SELECT *, true AS is_final FROM final_weeks UNION ALL BY NAME SELECT *, false AS is_final FROM open_weeks
ORDER BY week_start;
