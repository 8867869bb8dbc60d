-- One row per engine and day with any reading.
CREATE TABLE vessel_days (
    vessel_id VARCHAR NOT NULL,
    engine_id VARCHAR NOT NULL,
    day DATE NOT NULL, -- The day, in UTC.
    row_count BIGINT NOT NULL, -- Rows in readings.
    steady_row_count BIGINT NOT NULL, -- Those in steady running. The rest are in data_quality, by reason.
    last_reading TIMESTAMP NOT NULL, -- The day's latest minute with a reading.
    running_hours DOUBLE, -- Hours in which the engine is known to have run. Null where no sound reading tells, as under a frozen logger.
    steady_hours DOUBLE NOT NULL, -- Hours of steady running.
    mean_load_pct DOUBLE, -- Mean load while running, in percent of MCR.
    load_problem BOOLEAN, -- Whether the load was mostly unknown, or the power reading mostly wrong.
    channels VARCHAR[] -- The channels that sent any value, other than in rows of zeros.
);
