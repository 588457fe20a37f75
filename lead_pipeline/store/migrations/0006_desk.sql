-- Leads that a person has looked at. Their outcome is never NEEDS_REVIEW again.
CREATE TABLE reviews (lead_no BIGINT NOT NULL, reviewed_at TIMESTAMP NOT NULL, reviewed_by VARCHAR NOT NULL);

-- Rejections that a person has dealt with. They stay rejections in the books, and leave the desk's queue.
CREATE TABLE settled_rejections (
    submission_no BIGINT NOT NULL,
    settled_at TIMESTAMP NOT NULL,
    how VARCHAR NOT NULL,  -- corrected or dismissed
    settled_by VARCHAR NOT NULL
);
