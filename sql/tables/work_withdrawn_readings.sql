-- One row per file version, engine and time that a later version changed, left out or gave another time.
CREATE TABLE work.withdrawn_readings (
    vessel_id VARCHAR NOT NULL,
    engine_id VARCHAR NOT NULL,
    ts TIMESTAMP NOT NULL,
    mode VARCHAR,
    file_id INTEGER NOT NULL, -- The version that gave the row.
    restated_by INTEGER NOT NULL -- The later version. Forgetting it restores the row.
);
