-- Roughly how much memory each unusually wide or long submission takes, so that a batch holds fewer of them.
CREATE TABLE heavy_submissions (submission_no BIGINT NOT NULL, bytes BIGINT NOT NULL);
INSERT INTO heavy_submissions
SELECT submission_no, list_sum([strlen(cell) FOR cell IN cells]) + 64 * len(cells) AS bytes
FROM submissions WHERE bytes > 2000;
INSERT INTO counters
SELECT 'heaviest_rows', coalesce(sum(bytes), 0) FROM (FROM heavy_submissions ORDER BY bytes DESC LIMIT 2048);
