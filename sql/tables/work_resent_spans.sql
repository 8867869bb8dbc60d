-- One row per engine and run of rows that a file version repeats exactly from an earlier one. They are stored once.
CREATE TABLE work.resent_spans (
    vessel_id VARCHAR NOT NULL,
    engine_id VARCHAR NOT NULL,
    first_ts TIMESTAMP NOT NULL, -- The time of the run's first row.
    last_ts TIMESTAMP NOT NULL, -- The time of its last row.
    file_id INTEGER NOT NULL, -- The earlier version.
    restated_by INTEGER NOT NULL -- The later version, which now has the rows. Forgetting it returns them.
);
