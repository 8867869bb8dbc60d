-- One row per engine and minute under way around a rapid change in a reading, for the limit check.
CREATE TABLE work.rapid_changes (
    vessel_id VARCHAR NOT NULL,
    engine_id VARCHAR NOT NULL,
    ts TIMESTAMP NOT NULL,
    day DATE NOT NULL,
    mode VARCHAR,
    minutes DOUBLE NOT NULL, -- The time that the row stands for.
    load_pct DOUBLE NOT NULL -- The load in that minute.
);
