-- The sheet that appends last went to: its Leads tab, and its settings as JSON. At most one row.
CREATE TABLE sheet_in_use (tab VARCHAR NOT NULL, settings VARCHAR NOT NULL, measured_at TIMESTAMP);

-- Those that were in use before it, where an erased person's rows may still be.
CREATE TABLE earlier_sheets (tab VARCHAR NOT NULL, settings VARCHAR NOT NULL);

-- Rows that were handed to the sheet and not seen in it yet. Until `safe_at` they may still land.
CREATE TABLE sheet_in_flight (item_id BIGINT NOT NULL, key VARCHAR NOT NULL, safe_at TIMESTAMP NOT NULL);

-- Each lasting trouble that was alerted: how often it has begun, and when it last ended.
CREATE TABLE alert_causes (cause VARCHAR NOT NULL, episode INTEGER NOT NULL, ended_at TIMESTAMP);

-- The imports, runs and digests that alerts have already taken into account.
CREATE TABLE alerted_events (event VARCHAR NOT NULL);

-- The channels that an alert has reached while another still fails. A channel is a hash, never a URL.
CREATE TABLE alert_receipts (key VARCHAR NOT NULL, channel VARCHAR NOT NULL);
