-- One row per alert and day, from its opening to its closing. Days that could not be judged repeat the day before.
CREATE TABLE alert_days (
    alert_id VARCHAR NOT NULL, -- The episode: its vessel, its engine unless that is main, its first day and first cause.
    vessel_id VARCHAR NOT NULL,
    engine_id VARCHAR NOT NULL,
    day DATE NOT NULL,
    opened_on DATE NOT NULL, -- The episode's first day.
    fault VARCHAR NOT NULL, -- The likely cause, which can change during an episode.
    cylinder INTEGER,
    component VARCHAR NOT NULL, -- The component to name in events.csv.
    cause VARCHAR NOT NULL, -- The likely cause in words, led by its system where others would look the same.
    severity VARCHAR NOT NULL, -- watch, or act once its limit is reached, or a lasting rise is forecast to reach it within 30 days.
    closed BOOLEAN NOT NULL, -- Whether the episode closed on this day.
    quiet_days INTEGER NOT NULL, -- Assessed days in a row without the symptom, or its probability.
    assessed_on DATE, -- The last day on which its signal could be judged.
    probability DOUBLE, -- The likely cause's chance on that day.
    measured DOUBLE, -- Its signal's mean on that day.
    expected DOUBLE, -- What a healthy engine would have shown.
    unit VARCHAR, -- The unit of both.
    evidence VARCHAR, -- The same in a sentence.
    limit_reached BOOLEAN NOT NULL, -- Whether the deviation is at the cleaning or alarm limit.
    days_left INTEGER, -- Days from assessed_on until that limit. Null where the trend supports no forecast.
    days_left_low INTEGER, -- The near end of an 80% interval for days_left.
    days_left_high INTEGER, -- Its far end.
    runner_up VARCHAR, -- The next most likely cause.
    runner_up_probability DOUBLE, -- Its chance.
    what_to_check VARCHAR, -- The next step.
    suspended BOOLEAN NOT NULL DEFAULT false, -- Whether its component is excluded on this day, so that it counts in no status.
    worsened BOOLEAN NOT NULL DEFAULT false, -- Whether its signal leapt by a gross amount on this day, while it was open.
    own_signal VARCHAR, -- The signal of ewma_flags that it is followed on. Null for jitter.
    own_channel VARCHAR, -- The sensor that gives that signal, if a single one does.
    action_limit DOUBLE, -- The value of that signal at which to act, at the day's load. Null where the fault has no limit.
    limit_share DOUBLE -- How much of the way to that limit it has come, where 1 is all.
);
