-- One row per engine, day under way, signal and cylinder that is measured but has no model of its own yet.
CREATE TABLE work.learning (
    vessel_id VARCHAR NOT NULL,
    engine_id VARCHAR NOT NULL,
    day DATE NOT NULL,
    signal VARCHAR NOT NULL,
    cylinder INTEGER,
    days INTEGER NOT NULL, -- The days at sea that its baseline has so far.
    ends_on DATE, -- The last day of a stated baseline. Otherwise it takes 30 days at sea.
    held BOOLEAN NOT NULL, -- Whether the day is kept out of its baseline, as it is far from the shop test or past a limit.
    measured DOUBLE, -- The day's mean measured value. Null on the first day, which has nothing to be compared with.
    expected DOUBLE -- What the earlier sound days give for the same loads and weather.
);
