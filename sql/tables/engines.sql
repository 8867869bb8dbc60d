-- One row per engine in fleet.toml.
CREATE TABLE engines (
    vessel_id VARCHAR NOT NULL,
    engine_id VARCHAR NOT NULL, -- The engine's key in fleet.toml, or main where its vessel lists no engines.
    engine VARCHAR, -- The engine's name, or null where it is its vessel's only one.
    engine_type VARCHAR, -- Its key under engine_types, which its sisters share.
    cylinders INTEGER NOT NULL, -- Its number of cylinders.
    mcr_power_kw DOUBLE NOT NULL, -- Power at the maximum continuous rating.
    mcr_speed_rpm DOUBLE NOT NULL, -- Shaft speed at the maximum continuous rating.
    strokes INTEGER NOT NULL, -- 2 or 4.
    constant_speed BOOLEAN NOT NULL, -- Whether it holds its speed at any load, as a generator does.
    turbochargers INTEGER NOT NULL, -- How many it has, each with its cooler and filter.
    baseline_from DATE, -- The first day of its stated baseline.
    baseline_through DATE, -- The last.
    shop_test VARCHAR -- The file of its shop test, as fleet.toml names it.
);
