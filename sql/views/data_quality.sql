-- One row per engine, day, channel and problem: everything that was set aside, and why.
CREATE OR REPLACE VIEW data_quality AS
WITH only_engines AS (
    SELECT vessel_id, engine_id AS only_engine FROM engines WHERE engine IS NULL
),

problems AS (
    SELECT vessel_id, coalesce(engine_id, only_engine) AS engine_id, coalesce(day, first_reading::DATE) AS day,
        channel, problem, p.row_count, 'landing' AS stage, NULL AS detail
    FROM work.file_problems AS p JOIN work.files USING (file_id) LEFT JOIN only_engines USING (vessel_id)
    WHERE restated_by IS NULL
    UNION ALL
    SELECT vessel_id, engine_id, day, 'all', 'repeated_time', repeats, 'landing', NULL
    FROM work.reading_days
    WHERE repeats > 0
    UNION ALL
    SELECT vessel_id, engine_id, day, 'all', 'wrong_clock', row_count, 'landing', NULL
    FROM work.reading_days JOIN work.wrong_clocks USING (vessel_id)
    WHERE day BETWEEN first_day AND last_day
    UNION ALL
    SELECT vessel_id, engine_id, day, channel, problem, row_count, 'cleaning', detail FROM work.cleaning_problems
    WHERE problem <> 'suspect'
)
SELECT
    vessel_id,
    engine_id, -- The engine, or null for a line that belongs to no one of several.
    day, -- The day, in UTC. A line without a time counts on its file's first day.
    channel,
    problem,
    sum(row_count)::BIGINT AS row_count, -- How many rows, or cells of that channel.
    stage, -- landing if they are not in readings, or cleaning if they are there but no model sees them.
    max(detail) AS detail
FROM problems
GROUP BY vessel_id, engine_id, day, channel, problem, stage;
