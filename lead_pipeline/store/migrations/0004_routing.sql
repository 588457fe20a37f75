ALTER TABLE lead_states ADD COLUMN decided_by VARCHAR;
-- The `scores.fingerprint` that the lead's latest CRM write was queued for.
ALTER TABLE lead_states ADD COLUMN crm_fingerprint UBIGINT;
-- Whether Updates last showed a failed CRM write or handoff.
ALTER TABLE lead_states ADD COLUMN shown_as_dead BOOLEAN;

-- A submission gets one chance to route its lead. These repeats have had theirs, as has the first submission of
-- every lead in `lead_states`.
CREATE TABLE weighed_repeats (lead_no BIGINT NOT NULL, submission_no BIGINT NOT NULL);

-- Submissions that failed a `route` condition while the company was unknown. They get one more chance.
CREATE TABLE second_chances (lead_no BIGINT NOT NULL, submission_no BIGINT NOT NULL);

-- Who was given which lead. `company` is a hash; it and lead_no are NULL while a restore has yet to reach the lead.
CREATE TABLE assignments (lead_no BIGINT, lead_id VARCHAR NOT NULL, owner VARCHAR NOT NULL, company UBIGINT);

-- When each owner last had a turn in the round robin.
CREATE TABLE owner_turns (owner VARCHAR NOT NULL, turn BIGINT NOT NULL);

-- A lead's contact in an outside CRM.
CREATE TABLE crm_records (lead_no BIGINT NOT NULL, destination VARCHAR NOT NULL, record_id VARCHAR NOT NULL);
