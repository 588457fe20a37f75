-- What each provider said about a domain.
CREATE TABLE companies (
    domain VARCHAR NOT NULL,
    provider VARCHAR NOT NULL,
    fetched_at TIMESTAMP NOT NULL,
    company VARCHAR, industry VARCHAR, employee_count VARCHAR, employees INTEGER, country VARCHAR
);
