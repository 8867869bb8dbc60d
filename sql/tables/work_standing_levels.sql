-- One row per engine, day under way, signal and cylinder that has been past a rule of thumb since its first days.
CREATE TABLE work.standing_levels (
    vessel_id VARCHAR NOT NULL,
    engine_id VARCHAR NOT NULL,
    day DATE NOT NULL,
    signal VARCHAR NOT NULL,
    cylinder INTEGER,
    level DOUBLE NOT NULL -- The signal's mean on the latest day that showed it.
);
