-- The hex digits of lead_id in 16 bytes. Each batch searches all leads for its ids, and text is seven times slower.
ALTER TABLE people ADD COLUMN packed_id UUID;
ALTER TABLE people ALTER packed_id TYPE UUID USING rpad(lead_id[6:], 32, '0')::UUID;
ALTER TABLE people ALTER packed_id SET NOT NULL;

-- Roughly how much memory each unusually wide or long submission takes, so that a batch holds fewer of them.
CREATE TABLE heavy_submissions (submission_no BIGINT NOT NULL, bytes BIGINT NOT NULL);
INSERT INTO heavy_submissions
SELECT submission_no, list_sum([strlen(cell) FOR cell IN cells]) + 64 * len(cells) AS bytes
FROM submissions WHERE bytes > 2000;
INSERT INTO counters
SELECT 'heaviest_rows', coalesce(sum(bytes), 0) FROM (FROM heavy_submissions ORDER BY bytes DESC LIMIT 2048);
