-- One row per engine, day and cylinder that the CNN judged.
CREATE TABLE jitter_evidence (
    vessel_id VARCHAR NOT NULL,
    engine_id VARCHAR NOT NULL,
    day DATE NOT NULL,
    cylinder INTEGER NOT NULL,
    log_odds DOUBLE NOT NULL, -- The log likelihood ratio for jitter, from up to eight days at sea.
    day_log_odds DOUBLE NOT NULL, -- The same from this day alone.
    noise_c DOUBLE NOT NULL, -- The temperature's scatter from one reading to the next.
    healthy_noise_c DOUBLE NOT NULL, -- That scatter in the baseline.
    model VARCHAR NOT NULL, -- The version of the CNN that scored it.
    readings INTEGER -- How many steady readings the day's scatter is from.
);
