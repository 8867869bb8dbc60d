-- One row per engine, day and fault of the cooler, filter, turbocharger or exhaust duct whose own test was judged: what that deviation would cost, if this fault caused it. It is estimated from the engine model, and not measured.
CREATE TABLE fuel_penalties (
    vessel_id VARCHAR NOT NULL,
    engine_id VARCHAR NOT NULL,
    day DATE NOT NULL,
    fault VARCHAR NOT NULL, -- The fault.
    component VARCHAR NOT NULL,
    signal VARCHAR NOT NULL,
    fuel_t_day DOUBLE NOT NULL, -- What a usual engine would burn on a running day like those of the last 30, in tonnes.
    extra_pct DOUBLE NOT NULL, -- The extra fuel, in percent of that. It is negative where the part is better than expected.
    extra_pct_low DOUBLE NOT NULL, -- The least that the published factors and the model allow.
    extra_pct_high DOUBLE NOT NULL -- The most.
);
