-- One row per engine, day, signal and cylinder that could be judged. Values are in the signal's unit.
CREATE TABLE ewma_flags (
    vessel_id VARCHAR NOT NULL,
    engine_id VARCHAR NOT NULL,
    day DATE NOT NULL,
    signal VARCHAR NOT NULL,
    cylinder INTEGER,
    component VARCHAR NOT NULL, -- The component that the signal watches.
    measured DOUBLE NOT NULL, -- The day's mean measured value.
    expected DOUBLE NOT NULL, -- The day's mean expected value.
    residual DOUBLE NOT NULL, -- Measured minus expected.
    ewma DOUBLE NOT NULL, -- The slow chart at the day's end, or the fast chart's worst point where that set the state.
    lower_limit DOUBLE NOT NULL, -- Below this, degraded.
    upper_limit DOUBLE NOT NULL, -- Above this, degraded.
    lower_fail_limit DOUBLE NOT NULL, -- Below this, failed.
    upper_fail_limit DOUBLE NOT NULL, -- Above this, failed.
    state VARCHAR NOT NULL, -- normal, degraded or failed.
    chart VARCHAR NOT NULL, -- slow or fast: the chart that ewma and the limits come from.
    slow_ewma DOUBLE NOT NULL, -- The slow chart at the day's end, whichever chart set the state.
    slow_limit DOUBLE NOT NULL, -- Its upper limit.
    hours DOUBLE NOT NULL, -- The hours of data that were judged.
    slow_spread DOUBLE, -- The slow chart's standard deviation on a sound engine, were the weather known.
    fast_ewma DOUBLE, -- The fast chart's worst point of the day.
    fast_limit DOUBLE, -- Its upper limit there.
    load_pct DOUBLE, -- The mean load of the days that the slow chart remembers.
    predictors VARCHAR, -- What the signal was expected from on this day.
    basis VARCHAR, -- What it was judged against: baseline, shop test, earlier days (without a model), or limit (an absolute one).
    shop_test DOUBLE, -- What the shop test gives for the same loads and weather, where there is one.
    past_limit BOOLEAN -- Whether the limit check found readings past a limit. Unless basis is baseline, the row then describes only those readings.
);
