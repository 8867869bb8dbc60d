-- One row per vessel and day, from its first reading on: the status of its worst engine.
CREATE OR REPLACE VIEW vessel_status AS
WITH ranked AS (
    SELECT s.*, engine,
        CASE
            WHEN alert_severity = 'act' THEN 1 + (status = 'not_assessed')::INTEGER
            WHEN alert_severity = 'watch' THEN 3 + (status = 'not_assessed')::INTEGER
            WHEN status = 'normal' THEN 6
            -- An engine at rest says nothing against the others, but one that ran unjudged does.
            WHEN assessment IN ('stopped', 'idling') THEN 7
            ELSE 5
        END AS standing
    FROM engine_status AS s JOIN engines USING (vessel_id, engine_id)
),

compared AS (
    SELECT *, standing = min(standing) OVER ship AS is_worst, bool_or(stale) OVER ship AS any_stale,
        sum(tests_judged) FILTER (WHERE status <> 'not_assessed') OVER ship AS all_judged,
        sum(tests_possible) FILTER (WHERE status <> 'not_assessed') OVER ship AS all_possible
    FROM ranked
    WINDOW ship AS (PARTITION BY vessel_id, day)
)
SELECT
    vessel_id,
    day,
    min(status) AS status,
    CASE
        WHEN min(status) = 'normal' THEN min(reason)
        ELSE array_to_string(list_sort(list(concat_ws(': ', engine, reason))), '; ')
    END AS reason, -- The open alerts, or why the day was not assessed. It names the engine where there are several.
    min(alert_severity) AS alert_severity, -- That of its worst engine in engine_status.
    bool_or(any_stale) AS stale,
    max(all_judged)::INTEGER AS tests_judged, -- How many tests were judged, on its engines that were assessed.
    max(all_possible)::INTEGER AS tests_possible -- Of how many.
FROM compared
WHERE is_worst
GROUP BY vessel_id, day;
