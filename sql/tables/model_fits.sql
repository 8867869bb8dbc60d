-- One row per engine, day under way, signal and cylinder: the ridge model that judged that day.
CREATE TABLE model_fits (
    vessel_id VARCHAR NOT NULL,
    engine_id VARCHAR NOT NULL,
    day DATE NOT NULL,
    signal VARCHAR NOT NULL, -- What is monitored. Its name ends in its unit.
    cylinder INTEGER, -- The cylinder's number, or a main bearing's. Null where none applies.
    trained_from DATE NOT NULL, -- The first day of its baseline.
    trained_through DATE NOT NULL, -- The last day that it learnt from, always before this day.
    training_days INTEGER NOT NULL, -- How many days it learnt from.
    predictors VARCHAR NOT NULL, -- What it expects the signal from on this day.
    degree INTEGER NOT NULL, -- The polynomial's degree.
    alpha DOUBLE NOT NULL, -- The ridge penalty.
    r2 DOUBLE NOT NULL, -- R² at 25% load and above, out of sample: held-out stretches of the baseline, and each later healthy day before it was learnt.
    rmse DOUBLE NOT NULL, -- Root mean square error on the same points, in the signal's unit.
    usable BOOLEAN NOT NULL, -- False where the model is too poor to judge with.
    baseline_drift DOUBLE -- How far the signal moved towards a fault during its baseline, where that was clear.
);
