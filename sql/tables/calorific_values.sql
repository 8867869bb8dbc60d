-- One row per engine and calorific value that fleet.toml gives for its fuel.
CREATE TABLE calorific_values (
    vessel_id VARCHAR NOT NULL,
    engine_id VARCHAR NOT NULL,
    day DATE NOT NULL, -- The first day on which it was burnt.
    calorific_value_mj_kg DOUBLE NOT NULL -- The fuel's lower calorific value, where it is given.
);
