-- One row per vessel, day and time that its status was published, for the first time or differently.
CREATE TABLE reported (
    vessel_id VARCHAR NOT NULL,
    day DATE NOT NULL,
    status VARCHAR NOT NULL, -- The status that was published.
    reason VARCHAR NOT NULL, -- The reason given with it.
    reported_at TIMESTAMP NOT NULL, -- When, in UTC.
    report_day DATE NOT NULL -- The last day that the report covered.
);
