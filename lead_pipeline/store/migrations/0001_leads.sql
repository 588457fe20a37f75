-- Times are UTC. There are no indexes: they slow bulk loads threefold, and every write holds the store alone.

CREATE TABLE counters (name VARCHAR NOT NULL, value BIGINT NOT NULL);
INSERT INTO counters VALUES ('submissions', 0), ('removals_at_last_compaction', 0);

-- One row per file that was handed to us.
CREATE TABLE imports (
    import_id VARCHAR NOT NULL,
    source_file VARCHAR NOT NULL,
    intake VARCHAR NOT NULL,
    received_at TIMESTAMP NOT NULL,
    state VARCHAR NOT NULL,  -- reading, taken, reported, refused, withdrawing or withdrawn
    received BIGINT NOT NULL DEFAULT 0,
    erased BIGINT NOT NULL DEFAULT 0,  -- rows that were not kept, because the person had been erased
    first_no BIGINT,  -- the range of its submissions, which requests may share
    last_no BIGINT,
    reading VARCHAR,  -- JSON: encoding, columns used, rows that were not records
    refusal_code VARCHAR,
    refusal VARCHAR,
    report_file VARCHAR  -- within the data folder: the rejected rows, or the refused file
);

-- How far each file of landed requests has been taken.
CREATE TABLE landed_files (file_name VARCHAR NOT NULL, bytes_taken BIGINT NOT NULL, received BIGINT NOT NULL);

-- JSON: the headers of a submission's cells, their mapping, and what its intake required at the time.
CREATE TABLE layouts (layout_id VARCHAR NOT NULL, layout VARCHAR NOT NULL);

-- One row or request, exactly as it arrived.
CREATE TABLE submissions (
    submission_no BIGINT NOT NULL,
    received_at TIMESTAMP NOT NULL,
    intake VARCHAR NOT NULL,
    import_id VARCHAR,
    "row" BIGINT,
    request_id VARCHAR,
    layout_id VARCHAR NOT NULL,
    cells VARCHAR[] NOT NULL,
    problem VARCHAR  -- a rejection code from before validation, such as a damaged row
);

-- The intent score that a request was answered with.
CREATE TABLE heard_scores (
    submission_no BIGINT NOT NULL,
    lead_score INTEGER NOT NULL,
    lead_tier VARCHAR NOT NULL,
    score_reasons VARCHAR NOT NULL,
    rules_version VARCHAR NOT NULL
);

-- What validation made of a submission.
CREATE TABLE verdicts (
    submission_no BIGINT NOT NULL,
    state VARCHAR NOT NULL,  -- VALIDATION_FAILED, DUPLICATE or QUALIFIED
    reason VARCHAR,
    lead_no BIGINT
);

-- A submission's normalised answers; a blank is NULL. Those of a lead's only submission are in `people` alone.
CREATE TABLE answers (
    submission_no BIGINT NOT NULL,
    lead_no BIGINT,
    lead_id VARCHAR,  -- also on a rejection whose address was readable, so that it can be traced and erased
    received_at TIMESTAMP NOT NULL,
    intake VARCHAR NOT NULL,
    channel VARCHAR NOT NULL,  -- file or form
    name VARCHAR, email VARCHAR, domain VARCHAR, throwaway BOOLEAN, phone VARCHAR, phone_e164 VARCHAR,
    company VARCHAR, job_title VARCHAR, employee_count VARCHAR, employees INTEGER, industry VARCHAR,
    country VARCHAR, service VARCHAR, budget VARCHAR, budget_amount DOUBLE, message VARCHAR, source VARCHAR,
    extra MAP(VARCHAR, VARCHAR)
);

-- One person: the first answers, with blanks filled by later ones. lead_no is the first submission's number.
CREATE TABLE people (
    lead_no BIGINT NOT NULL,
    lead_id VARCHAR NOT NULL,
    created_at TIMESTAMP NOT NULL,
    intake VARCHAR NOT NULL,
    channel VARCHAR NOT NULL,
    name VARCHAR, email VARCHAR, domain VARCHAR, throwaway BOOLEAN, phone VARCHAR, phone_e164 VARCHAR,
    company VARCHAR, job_title VARCHAR, employee_count VARCHAR, employees INTEGER, industry VARCHAR,
    country VARCHAR, service VARCHAR, budget VARCHAR, budget_amount DOUBLE, message VARCHAR, source VARCHAR,
    extra MAP(VARCHAR, VARCHAR),
    is_merged BOOLEAN NOT NULL DEFAULT false  -- built from rows of `answers`
);

CREATE TABLE do_not_contact (lead_id VARCHAR NOT NULL, added_at TIMESTAMP NOT NULL, cause VARCHAR NOT NULL);

-- Submissions that were erased, withdrawn or expired, counted so that the books still balance.
CREATE TABLE removals (removed_at TIMESTAMP NOT NULL, cause VARCHAR NOT NULL, submissions BIGINT NOT NULL);

-- Leads that were removed. Their rows stay in the sheet, and an erased person is never taken again.
CREATE TABLE former_leads (lead_id VARCHAR NOT NULL, cause VARCHAR NOT NULL, removed_at TIMESTAMP NOT NULL);

-- Sends that the journal recorded after the backup that this store was restored from.
CREATE TABLE already_sent (kind VARCHAR NOT NULL, key VARCHAR NOT NULL, result VARCHAR NOT NULL);

-- The company facts that a lead was scored with.
CREATE TABLE enrichments (
    lead_no BIGINT NOT NULL,
    enrichment_status VARCHAR NOT NULL,
    company VARCHAR, industry VARCHAR, employee_count VARCHAR, employees INTEGER, country VARCHAR,
    provider VARCHAR,
    fetched_at TIMESTAMP
);

CREATE TABLE scores (
    lead_no BIGINT NOT NULL,
    best_submission_no BIGINT NOT NULL,
    lead_score INTEGER NOT NULL,
    lead_tier VARCHAR NOT NULL,
    score_reasons VARCHAR NOT NULL,
    is_junk BOOLEAN NOT NULL,
    fit_score INTEGER NOT NULL,
    fit_reasons VARCHAR NOT NULL,
    disqualified VARCHAR,  -- the reason
    segment VARCHAR,
    priority VARCHAR,
    confidence DOUBLE,
    needs_review BOOLEAN NOT NULL,
    rules_version VARCHAR NOT NULL,
    intent_rules_version VARCHAR NOT NULL,  -- older than rules_version where the caller heard the score
    fingerprint UBIGINT NOT NULL,  -- of what the team sees, to notice a change
    scored_at TIMESTAMP NOT NULL
);

-- A lead without a row here is QUALIFIED.
CREATE TABLE lead_states (
    lead_no BIGINT NOT NULL,
    status VARCHAR NOT NULL,
    changed_at TIMESTAMP NOT NULL,
    last_action VARCHAR NOT NULL,
    routed_tier VARCHAR,  -- the highest tier that it was routed at
    owner VARCHAR,
    approved BOOLEAN,
    approval_at TIMESTAMP,
    adapter_results VARCHAR  -- JSON
);

-- What each step has still to do. An item is a submission_no for validate, and a lead_no after that.
CREATE TABLE pending (step VARCHAR NOT NULL, lane VARCHAR NOT NULL, item BIGINT NOT NULL);

CREATE SEQUENCE outbox_numbers;
CREATE TABLE outbox (
    item_id BIGINT NOT NULL DEFAULT nextval('outbox_numbers'),
    kind VARCHAR NOT NULL,
    service VARCHAR NOT NULL,
    lane VARCHAR NOT NULL,
    key VARCHAR NOT NULL,  -- the same for the same piece of work, also after a restore
    lead_no BIGINT,
    is_delivery BOOLEAN NOT NULL,  -- while it is a dead letter, so is its lead
    payload VARCHAR,  -- JSON
    state VARCHAR NOT NULL DEFAULT 'waiting',  -- waiting, sending, unconfirmed, dead, escalated, done, cancelled
    created_at TIMESTAMP NOT NULL,
    due_at TIMESTAMP,
    tried_at TIMESTAMP,
    tries INTEGER NOT NULL DEFAULT 0,  -- failed ones
    dead_since TIMESTAMP,
    retries INTEGER NOT NULL DEFAULT 0,  -- rungs of the ladder climbed
    ceiling INTEGER,
    ladder VARCHAR,  -- JSON minutes; fixed, like the ceiling, when the item becomes a dead letter
    error VARCHAR,  -- a code, never a reply's text
    induced BOOLEAN NOT NULL DEFAULT false,
    result VARCHAR,
    finished_at TIMESTAMP
);

CREATE TABLE services (
    service VARCHAR NOT NULL,
    failures_in_a_row INTEGER NOT NULL DEFAULT 0,
    paused_since TIMESTAMP,
    probe_at TIMESTAMP,
    pause_reason VARCHAR,
    induced BOOLEAN NOT NULL DEFAULT false,
    held_reason VARCHAR  -- held by policy: nothing is sent and nothing probes
);

-- Each sheet tab as we last left it, and the keys in it that the outbox has no record of sending.
CREATE TABLE sheet_tabs (tab VARCHAR NOT NULL, revision VARCHAR);
CREATE TABLE sheet_strangers (tab VARCHAR NOT NULL, key VARCHAR NOT NULL);

-- Only ever appended to. It holds ids and codes, never names or addresses.
CREATE SEQUENCE audit_numbers;
CREATE TABLE audit (
    audit_no BIGINT NOT NULL DEFAULT nextval('audit_numbers'),
    logged_at TIMESTAMP NOT NULL,
    event VARCHAR NOT NULL,
    lead_id VARCHAR,
    submission_no BIGINT,
    detail VARCHAR,
    run_id VARCHAR
);

CREATE TABLE runs (
    run_id VARCHAR NOT NULL,
    job VARCHAR NOT NULL,
    lane VARCHAR NOT NULL,
    trigger VARCHAR NOT NULL,  -- sensor, schedule, command, manual, demo or drill
    started_at TIMESTAMP NOT NULL,
    finished_at TIMESTAMP,
    outcome VARCHAR,  -- success, failure or interrupted
    induced BOOLEAN NOT NULL DEFAULT false
);

CREATE TABLE errors (
    logged_at TIMESTAMP NOT NULL,
    job VARCHAR,
    step VARCHAR NOT NULL,
    run_id VARCHAR,
    severity VARCHAR NOT NULL,  -- what it stopped: a record or a run
    error VARCHAR NOT NULL,  -- the type and the place in our code
    induced BOOLEAN NOT NULL
);
