-- One row per vessel, on the latest day.
CREATE OR REPLACE VIEW fleet_status AS
WITH heard AS (
    SELECT vessel_id, max(last_reading) AS last_reading FROM vessel_days GROUP BY vessel_id
),

assessed AS (
    SELECT vessel_id, max(day) AS last_assessed FROM engine_status WHERE status <> 'not_assessed'
    GROUP BY vessel_id
)
SELECT
    vessel_id,
    name,
    day,
    coalesce(alert_severity, status) AS attention, -- As status, but an open alert counts in port and in silence too.
    status,
    reason,
    last_assessed, -- The last day on which any of its engines was assessed.
    last_reading, -- The latest minute with a reading, in UTC.
    day - last_reading::DATE AS days_silent, -- Whole days since then.
    stale,
    tests_judged, -- How many tests were judged, on its engines that were assessed.
    tests_possible -- Of how many.
FROM vessels
JOIN vessel_status USING (vessel_id)
LEFT JOIN heard USING (vessel_id)
LEFT JOIN assessed USING (vessel_id)
WHERE day = (SELECT max(horizon) FROM work.standing);
