-- One row per engine, channel and serious problem on the engine's latest day at sea. Only a suspect one can be an engine fault.
CREATE OR REPLACE VIEW sensor_problems AS
WITH days_at_sea AS (
    -- A short day shows too little, unless the engine's days are all short.
    SELECT vessel_id, engine_id, day
    FROM vessel_days
    WHERE running_hours > 0
    QUALIFY running_hours >= least(5, median(running_hours) OVER (PARTITION BY vessel_id, engine_id) / 2)
),

latest AS (
    SELECT vessel_id, engine_id, max(day) AS day FROM days_at_sea GROUP BY vessel_id, engine_id
),

problems AS (
    SELECT vessel_id, engine_id, channel, problem, day, row_count, share, detail
    FROM work.cleaning_problems
    WHERE problem IN (
        'dead', 'frozen', 'interpolated', 'implausible', 'out_of_range', 'wrong_unit', 'spike', 'suspect', 'disagrees'
    )
),

serious AS (
    SELECT vessel_id, engine_id, channel, problem, day, share, detail
    FROM problems JOIN latest USING (vessel_id, engine_id, day)
    WHERE CASE WHEN problem = 'spike' THEN share > 0.02 AND row_count >= 3 ELSE share > 0.15 END
),

last_sound AS (
    SELECT s.vessel_id, s.engine_id, s.channel, s.problem, max(d.day) AS day
    FROM serious AS s
    JOIN days_at_sea AS d ON d.vessel_id = s.vessel_id AND d.engine_id = s.engine_id
    LEFT JOIN problems AS p
        ON p.vessel_id = s.vessel_id AND p.engine_id = s.engine_id
        AND p.channel = s.channel AND p.problem = s.problem AND p.day = d.day
    WHERE coalesce(p.share, 0) <= 0.02
    GROUP BY ALL
),

-- An offset is a problem once it has been likelier than not on the last three days that could show it.
offsets AS (
    SELECT *,
        max(day) FILTER (WHERE probability < 0.5) OVER sensor AS last_sound_on,
        row_number() OVER (sensor ORDER BY day DESC) AS recency
    FROM sensor_offsets
    WINDOW sensor AS (PARTITION BY vessel_id, engine_id, channel)
    QUALIFY recency <= 3
),

lasting AS (
    SELECT vessel_id, engine_id, channel, max(day) AS day, any_value(last_sound_on) AS last_sound_on,
        arg_max(size, day) AS size, any_value(unit) AS unit, arg_max(probability, day) AS probability
    FROM offsets
    GROUP BY vessel_id, engine_id, channel
    HAVING count(*) FILTER (WHERE probability >= 0.5) = 3
)
SELECT
    vessel_id,
    engine_id,
    channel,
    problem, -- dead, frozen, interpolated, implausible, out_of_range, wrong_unit, spike; suspect for readings that are kept, as a fault could give them too; disagrees for a thermocouple that departs from its twin; or offset for a sensor that works but reads wrong.
    serious.day,
    share, -- The share of that day's readings that have it.
    last_sound.day AS last_sound_on, -- The last day at sea without it.
    detail,
    NULL::DOUBLE AS size, -- An offset's size: how much higher the sensor reads than in the baseline.
    NULL::VARCHAR AS unit, -- The unit of that size.
    NULL::DOUBLE AS probability -- An offset's chance.
FROM serious LEFT JOIN last_sound USING (vessel_id, engine_id, channel, problem)
UNION ALL
SELECT vessel_id, engine_id, channel, 'offset', lasting.day, 1, last_sound_on,
    format('{{:+.3g}} {{}}', size, unit), size, unit, probability
FROM lasting JOIN latest USING (vessel_id, engine_id)
WHERE lasting.day > latest.day - 30;
