-- One row per engine, day and channel that is expected: what cleaning must know of it from earlier days.
-- Times and durations are in microseconds. The channel 'all' is the logger itself.
CREATE TABLE work.sensor_states (
    vessel_id VARCHAR NOT NULL,
    engine_id VARCHAR NOT NULL,
    day DATE NOT NULL,
    channel VARCHAR NOT NULL,
    last_row_at BIGINT NOT NULL, -- The log's last row of the day.
    usual_minutes DOUBLE, -- Between the channel's readings, when it was last heard.
    load_when_heard DOUBLE, -- The load at that time, as a share of MCR.
    silent_for BIGINT, -- Time at power since then.
    value DOUBLE, -- Its last reading, in the channel's unit.
    readings_held BIGINT, -- The readings at power for which that value has stood.
    time_held BIGINT, -- And their time.
    load_when_read DOUBLE, -- The load when the value first appeared.
    repeats_before BIGINT, -- How many of the readings just before that were repeats.
    frozen BOOLEAN, -- Whether the sensor was found frozen at it.
    pair_scale DOUBLE, -- For one of a cylinder's two thermocouples: its usual reading over the cylinder's temperature.
    pair_days BIGINT, -- The days from which that was learnt.
    sibling_offset_c DOUBLE, -- The cylinder minus the median of the others, on the last day on which the two agreed.
    pair_error_c DOUBLE, -- If this one has failed: the first minus the second, beyond their usual offset, at that time.
    last_value DOUBLE, -- Its last reading with the engine warm.
    level DOUBLE, -- That reading, scaled to full load.
    level_at BIGINT, -- The time of that reading.
    origin DOUBLE, -- The level just after its last leap, if that lay within the channel's span.
    mix_up VARCHAR, -- The wrong unit that it has been in since, as a sentence.
    suspected_mix_up VARCHAR, -- The same, where the readings are within the span and so may be a fault's.
    recent_values DOUBLE[], -- The last three samples of its readings that were tested for a straight line.
    recent_times BIGINT[], -- Their times.
    recent_collinear BOOLEAN[], -- Whether each of its last samples at a settled load was on a line with those before it.
    line_is_open BOOLEAN, -- Whether the day ended on such a line.
    line_samples BIGINT, -- That line's samples at power.
    line_changes BIGINT, -- Those of them that differ from the sample before.
    line_time BIGINT, -- Their time.
    collinear_probability DOUBLE, -- The share of samples on a line just before this one began.
    interpolated BOOLEAN -- Whether the line was found to be interpolated.
);
