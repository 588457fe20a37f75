-- What each provider said about a domain. A row without `fetched_at` is a miss.
CREATE TABLE companies (
    domain VARCHAR NOT NULL,
    provider VARCHAR NOT NULL,
    setup VARCHAR NOT NULL,  -- a digest of the provider's address and mapping: a miss says nothing about another
    checked_at TIMESTAMP NOT NULL,  -- when it last answered
    fetched_at TIMESTAMP,  -- when it last had facts
    company VARCHAR, industry VARCHAR, employee_count VARCHAR, employees INTEGER, country VARCHAR
);

-- The leads to enrich again, each in its own lane, when a domain's lookup is answered.
CREATE TABLE awaiting_facts (lead_no BIGINT NOT NULL, domain VARCHAR NOT NULL, lane VARCHAR NOT NULL);
