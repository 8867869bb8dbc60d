-- One row per engine and day that was computed, from its first reading on: how much evidence the day has.
CREATE TABLE work.engine_days (
    vessel_id VARCHAR NOT NULL,
    engine_id VARCHAR NOT NULL,
    day DATE NOT NULL,
    assessment VARCHAR NOT NULL, -- sufficient where enough tests were judged for the day to be normal. Otherwise why not: no_data, load_not_logged, running_unknown, load_unknown, unconfirmed, learning, tests_skipped, too_few_tests, idling or stopped.
    reason VARCHAR, -- Why it was not sufficient, in words.
    tests_judged INTEGER, -- How many tests were judged with sound sensors. All cylinders against each other are one test.
    tests_possible INTEGER -- Of how many: those that any engine should have, and the further ones that this one logs.
);
