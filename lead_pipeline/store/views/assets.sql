-- Each asset can be queried by its name.

CREATE OR REPLACE VIEW raw_leads AS
SELECT s.submission_no, s.received_at, s.intake, s.import_id, i.source_file, s."row", s.request_id,
    map(from_json(l.layout ->> 'headers', '["VARCHAR"]'), s.cells) AS submitted
FROM submissions s
JOIN layouts l USING (layout_id)
LEFT JOIN imports i USING (import_id);

CREATE OR REPLACE VIEW rejections AS
SELECT v.submission_no, r.received_at, v.reason, r.source_file, r."row", r.request_id, r.import_id, r.intake,
    v.state AS status, 'BLOCKED' AS outcome, a.name, a.email, a.phone, a.company, a.employee_count, r.submitted
FROM verdicts v JOIN answers a USING (submission_no) JOIN raw_leads r USING (submission_no)
WHERE v.state = 'VALIDATION_FAILED';

CREATE OR REPLACE VIEW duplicates AS
SELECT v.submission_no, r.received_at, a.lead_id, r.source_file, r."row", r.request_id, r.import_id, r.intake,
    a.name, a.email, a.phone, a.company, r.submitted
FROM verdicts v JOIN answers a USING (submission_no) JOIN raw_leads r USING (submission_no)
WHERE v.state = 'DUPLICATE';

CREATE OR REPLACE VIEW validated_leads AS SELECT * EXCLUDE (is_merged, packed_id) FROM people;
CREATE OR REPLACE VIEW enriched_leads AS SELECT * FROM leads WHERE enrichment_status IS NOT NULL;
CREATE OR REPLACE VIEW scored_leads AS SELECT * FROM leads WHERE lead_score IS NOT NULL;
CREATE OR REPLACE VIEW routed_leads AS SELECT * FROM leads WHERE last_action IS NOT NULL;
CREATE OR REPLACE VIEW sheet_rows AS SELECT * FROM leads WHERE appended_at IS NOT NULL;

CREATE OR REPLACE VIEW dead_letters AS
SELECT o.item_id AS id, o.kind, o.service, p.lead_id, o.key,
    CASE WHEN o.state = 'escalated' THEN 'escalated' ELSE 'retrying' END AS state,
    o.error, o.tries, o.retries, o.ceiling, o.dead_since, o.due_at AS next_retry_at, o.induced
FROM outbox o LEFT JOIN people p USING (lead_no)
WHERE o.dead_since IS NOT NULL AND o.finished_at IS NULL;
